// The parts of the C library that make sense on a device, for NVRTC, which has no standard library.
// Each name has the type and the value that it has under nvcc on 64-bit Linux.
// An includer asks for parts with the KBUILD_WANT macros, and may ask again to undo libcu++'s definitions.

// The worker defines KBUILD_LONG_LONG when no other compiler can build a source that insists on that type.
#if defined(KBUILD_WANT_SIGNED) || defined(KBUILD_WANT_STDINT)
#undef KBUILD_WANT_SIGNED
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
#ifdef KBUILD_LONG_LONG
typedef long long int64_t;
#else
typedef long int64_t;
#endif
#endif

#ifdef KBUILD_WANT_STDINT
#undef KBUILD_WANT_STDINT
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
#ifdef KBUILD_LONG_LONG
typedef unsigned long long uint64_t;
#else
typedef unsigned long uint64_t;
typedef long int_fast16_t, int_fast32_t, int_fast64_t, int_least64_t;
typedef unsigned long uint_fast16_t, uint_fast32_t, uint_fast64_t, uint_least64_t;
#endif
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;

namespace std {
using ::int16_t;
using ::int32_t;
using ::int64_t;
using ::int8_t;
using ::intmax_t;
using ::intptr_t;
using ::uint16_t;
using ::uint32_t;
using ::uint64_t;
using ::uint8_t;
using ::uintmax_t;
using ::uintptr_t;
} // namespace std

#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615UL
#define INTPTR_MAX INT64_MAX
#define INTPTR_MIN INT64_MIN
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX
#endif

#ifdef KBUILD_WANT_LIMITS
#undef KBUILD_WANT_LIMITS
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#endif

#ifdef KBUILD_WANT_FLOAT
#undef KBUILD_WANT_FLOAT
#define FLT_MANT_DIG 24
#define FLT_EPSILON 1.1920928955078125e-7F
#define FLT_MIN 1.1754943508222875e-38F
#define FLT_MAX 3.4028234663852886e+38F
#define DBL_MANT_DIG 53
#define DBL_EPSILON 2.220446049250313e-16
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
#endif

#if defined(KBUILD_WANT_MATH) && !defined(KBUILD_HAS_MATH)
#define KBUILD_HAS_MATH
// Older releases have no constant expression for these, so there a source that needs one goes to nvcc.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define INFINITY (__builtin_bit_cast(float, 0x7F800000))
#define NAN (__builtin_bit_cast(float, 0x7FC00000))
#else
#define INFINITY (__int_as_float(0x7F800000))
#define NAN (__int_as_float(0x7FC00000))
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#endif

#if defined(KBUILD_WANT_STDDEF) && !defined(KBUILD_HAS_STDDEF)
#define KBUILD_HAS_STDDEF
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
namespace std {
using ::printf;
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
} // namespace std
#endif

#ifdef KBUILD_WANT_ASSERT
#undef KBUILD_WANT_ASSERT
#undef assert
#ifdef NDEBUG
#define assert(condition) (static_cast<void>(0))
#else
#define assert(condition)                                                                                              \
    ((condition) ? static_cast<void>(0) : __assertfail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__, 1))
#endif
#endif
