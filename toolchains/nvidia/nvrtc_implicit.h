// NVRTC reads this before every source. It holds the common names that nvcc gives without an #include.
#pragma once

// Libraries that were written for NVRTC have functions with no execution space, and advise -default-device. That would
// make device code of what nvcc takes for the host's. This leaves them host functions, which no kernel can call. The
// worker drops the warning inside a library, and makes it an error again elsewhere.
#ifdef KBUILD_HAS_LIBRARY
#pragma nv_diag_warning unannotated_function_in_jit
#endif

// With --expt-relaxed-constexpr, nvcc computes in double precision when one of these functions gets both a float
// and an integer. NVRTC would choose the float. Without that flag nvcc refuses such a call.
#ifdef KBUILD_RELAXED_CONSTEXPR
namespace kbuild_nvrtc {
template <class T> struct Number {};
template <> struct Number<float> {
    enum { integer = 0 };
};
template <> struct Number<double> : Number<float> {};
template <> struct Number<int> {
    enum { integer = 1 };
};
template <> struct Number<unsigned> : Number<int> {};
template <> struct Number<long> : Number<int> {};
template <> struct Number<unsigned long> : Number<int> {};
template <> struct Number<long long> : Number<int> {};
template <> struct Number<unsigned long long> : Number<int> {};
template <> struct Number<short> : Number<int> {};
template <> struct Number<unsigned short> : Number<int> {};
template <> struct Number<char> : Number<int> {};
template <> struct Number<signed char> : Number<int> {};
template <> struct Number<unsigned char> : Number<int> {};
template <> struct Number<bool> : Number<int> {};
template <bool> struct If {};
template <> struct If<true> {
    typedef double Double;
};
template <class A, class B, class C = float>
using Promoted = typename If<Number<A>::integer || Number<B>::integer || Number<C>::integer>::Double;
} // namespace kbuild_nvrtc

#define KBUILD_PROMOTE(name)                                                                                           \
    template <class A, class B> __device__ inline kbuild_nvrtc::Promoted<A, B> name(A a, B b) {                        \
        return name(double(a), double(b));                                                                             \
    }
KBUILD_PROMOTE(atan2)
KBUILD_PROMOTE(copysign)
KBUILD_PROMOTE(fdim)
KBUILD_PROMOTE(fmax)
KBUILD_PROMOTE(fmin)
KBUILD_PROMOTE(fmod)
KBUILD_PROMOTE(hypot)
KBUILD_PROMOTE(nextafter)
KBUILD_PROMOTE(pow)
KBUILD_PROMOTE(remainder)
#undef KBUILD_PROMOTE
template <class A, class B, class C> __device__ inline kbuild_nvrtc::Promoted<A, B, C> fma(A a, B b, C c) {
    return fma(double(a), double(b), double(c));
}
#endif

// NVRTC's own is an int, which is too short for a variadic function.
#undef NULL
#define NULL 0L

// The worker defines this macro for a source that declares one of these names itself.
#ifndef KBUILD_OWN_NAMES
#define KBUILD_WANT_SIGNED
#define KBUILD_WANT_LIMITS
#define KBUILD_WANT_MATH
#define KBUILD_WANT_STDDEF
#include <kbuild_nvrtc.h>
#endif
