#pragma once

namespace kbuild {

/// With this variable set to this value, glibc 2.35 and later grow a program's heap in huge pages.
inline constexpr const char* huge_heap_variable = "GLIBC_TUNABLES";
inline constexpr const char* huge_heap_value = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216";

} // namespace kbuild
