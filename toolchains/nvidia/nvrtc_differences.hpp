// The names and the constructs that NVRTC and nvcc both accept but read differently. The survey looks for them.
#pragma once

#include "support/text.hpp"

#include <span>

namespace kbuild::nvrtc {

using Tokens = std::span<const std::string>;

/// Whether the word is in a list that spaces separate. An entry that ends in "*" stands for any ending.
bool is_listed(std::string_view word, std::string_view list);

inline constexpr std::string_view nvrtc_macro = "__CUDACC_RTC__";
/// A source that tests __CUDACC_RTC__ has chosen what NVRTC is to build.
inline constexpr std::string_view always_defined = "__CUDACC__ __CUDA_ARCH__ __cplusplus __CUDACC_RTC__";
/// nvcc builds a device module for the host's baseline processor.
inline constexpr std::string_view never_defined =
    "_WIN32 _WIN64 _MSC_VER _MSVC_LANG _M_* __APPLE__ __MINGW* __CYGWIN__ __CUDA__ __HIP* __OPENCL* __SYCL* __AVX512*";
inline constexpr std::string_view reserved_but_alike =
    "__CUDA_ARCH_* __CUDACC_VER_* __CUDACC_DEBUG__ __CUDACC_RDC__ __CUDA_NO_* __NVCC_DIAG_PRAGMA_SUPPORT__ __LP64__ "
    "__host__ __device__ __global__ __shared__ __constant__ __forceinline__ __launch_bounds__ __align__ __LINE__";
/// These are macros of the C library, and a few of CUDA's that only one compiler has.
inline constexpr std::string_view library_macros =
    "M_PI* M_E M_Ef M_El M_LN* M_LOG2E* M_LOG10E* M_SQRT* M_1_PI* M_2_PI* M_2_SQRTPI* HUGE_VAL* MAXFLOAT SNAN* FP_* "
    "MATH_ERR* FLT_* DBL_* LDBL_* DECIMAL_DIG INT8_* INT16_* INT32_* INT64_* UINT8_* UINT16_* UINT32_* UINT64_* "
    "INT_* UINT_* INTPTR_* UINTPTR_* INTMAX_* UINTMAX_* PTRDIFF_* SIZE_MAX SSIZE_MAX WCHAR_* CHAR_* SCHAR_* UCHAR_* "
    "SHRT_* USHRT_* LONG_* ULONG_* LLONG_* ULLONG_* WORD_BIT BYTE_ORDER LITTLE_ENDIAN BIG_ENDIAN PDP_ENDIAN EOF "
    "BUFSIZ EXIT_SUCCESS EXIT_FAILURE RAND_MAX PATH_MAX NAME_MAX LINE_MAX FILENAME_MAX TMP_MAX IOV_MAX PIPE_BUF "
    "MAX_INPUT MAX_CANON NZERO MB_LEN_MAX MB_CUR_MAX SEEK_* CLOCK_* CLOCKS_PER_SEC TIME_UTC FD_SET* PTHREAD_* "
    "stdin stdout stderr alloca htobe* htole* be16toh be32toh be64toh le16toh le32toh le64toh linux unix va_* "
    "CUDA_DOUBLE_MATH_FUNCTIONS NV_IF_* NV_IS_* NV_PROVIDES_* NV_TARGET_*";
/// nvrtc_implicit.h defines these as nvcc does.
inline constexpr std::string_view implicit_macros =
    "INFINITY NAN HUGE_VAL HUGE_VALF M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI "
    "M_SQRT2 M_SQRT1_2 CHAR_BIT SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX "
    "LONG_MAX LONG_MIN ULONG_MAX LLONG_MAX LLONG_MIN ULLONG_MAX offsetof";
inline constexpr std::string_view implicit_types = "int8_t int16_t int32_t int64_t";
inline constexpr std::string_view pragmas_alike =
    "once unroll nounroll pack nv_* diag_* hd_warning_disable region endregion";
inline constexpr std::string_view attributes_alike =
    "aligned __aligned__ always_inline __always_inline__ noinline __noinline__ unused __unused__ device host global";

/// Whether the language reserves the name for the compiler and its library.
bool is_reserved(std::string_view name);
/// Gives an empty token for an index past the end.
std::string_view token_at(Tokens tokens, std::size_t index);
/// The position of the first `wanted` outside all parentheses, or of the ")" that closes one opened before.
std::size_t find_outside_parentheses(Tokens tokens, std::string_view wanted);

/// Says whether a definition is like `NAME(...) f(0, ##__VA_ARGS__)`. Given no argument, a strict GCC keeps that comma.
bool pastes_comma_to_only_argument(Tokens definition);
/// What the compilers read differently at the start of `code`, if anything.
std::string difference_at(Tokens code);
/// Says cheaply whether `difference_at` might find something at this token.
bool may_start_difference(std::string_view token, std::string_view next);

/// Says whether the word is a macro for the main source's name or for the time.
bool names_this_compile(std::string_view word);
bool is_implicit_name(std::string_view word);
/// Says whether the survey might find anything at this token of code.
bool matters_in_code(std::string_view token, std::string_view next);
bool tests_for_nvrtc(const Strings& line);
/// Such a line changes only the host compiler's warnings.
bool is_diagnostic_pragma(Tokens line);

} // namespace kbuild::nvrtc
