// All that a program needs to build, load and verify modules.
// <kbuild/compiler.hpp> adds a compiler, and <kbuild/suite/...> holds the bundled kernels.
#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "kbuild's API needs C++20: compile with -std=c++20"
#endif

#include <kbuild/bundle.hpp>
#include <kbuild/session.hpp>
#include <kbuild/verify.hpp>
