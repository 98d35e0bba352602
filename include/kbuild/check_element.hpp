// The types of element that a check can draw at random and compare. Part of <kbuild/check.hpp>.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace kbuild::check {

/// Ends the current case as failed.
[[noreturn]] inline void fail(const std::string& message) { throw std::runtime_error(message); }

/// A 16-bit real with that many bits of exponent. It only converts, rounding to the nearest and ties to even.
template <int ExponentBits> class ShortReal {
public:
    ShortReal() = default;
    explicit ShortReal(double value) : bits_(static_cast<std::uint16_t>(encode(std::abs(value)))) {
        if (std::signbit(value)) {
            bits_ |= sign;
        }
    }

    operator float() const {
        if ((bits_ & sign) != 0) {
            return -decode(bits_ - sign);
        }
        return decode(bits_);
    }

private:
    static constexpr int fraction_bits = 15 - ExponentBits;
    static constexpr int least_exponent = 2 - (1 << (ExponentBits - 1));
    static constexpr int unit = 1 << fraction_bits;
    static constexpr int sign = 0x8000;
    static constexpr int infinity = sign - unit;

    static int encode(double magnitude) {
        if (std::isnan(magnitude)) {
            return infinity + unit / 2;
        }
        if (std::isinf(magnitude)) {
            return infinity;
        }
        if (magnitude == 0) {
            return 0;
        }
        const int exponent = std::max(std::ilogb(magnitude), least_exponent);
        const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent)));
        // The significand's leading bit carries into the exponent's field.
        return std::min((exponent - least_exponent) * unit + significand, infinity);
    }
    static float decode(int magnitude) {
        if (magnitude > infinity) {
            return std::numeric_limits<float>::quiet_NaN();
        }
        if (magnitude == infinity) {
            return std::numeric_limits<float>::infinity();
        }
        const int steps = std::max(magnitude / unit - 1, 0);
        return std::ldexp(static_cast<float>(magnitude - steps * unit), least_exponent + steps - fraction_bits);
    }

    std::uint16_t bits_ = 0;
};

/// These two serve where the check's compiler has no such type of its own.
using Half = ShortReal<5>;
using BFloat16 = ShortReal<8>;

namespace element {

template <class T, class = void> inline constexpr bool converts_with_float = false;
template <class T>
inline constexpr bool converts_with_float<
    T, std::void_t<decltype(static_cast<T>(0.5F)), decltype(static_cast<float>(std::declval<const T&>()))>> = true;

/// This holds for _Float16, __bf16, CUDA's __half and __nv_bfloat16, and the classes like them.
template <class T>
inline constexpr bool is_short_real =
    sizeof(T) == 2 && !std::is_integral_v<T> && !std::is_enum_v<T> && converts_with_float<T>;
template <class T> inline constexpr bool is_real = std::is_floating_point_v<T> || is_short_real<T>;

template <class T> using Part = std::decay_t<decltype(std::declval<const T&>().imag())>;
template <class T, class = void> inline constexpr bool is_complex = false;
template <class T> inline constexpr bool is_complex<T, std::void_t<Part<T>>> = std::is_arithmetic_v<Part<T>>;

template <class T>
inline constexpr bool is_bool = std::is_same_v<T, bool> || std::is_same_v<T, std::vector<bool>::reference> ||
                                std::is_same_v<T, std::vector<bool>::const_reference>;

template <class T> void draw(std::mt19937_64& engine, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        value = engine() % 2 == 1;
    } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
        value = static_cast<T>(static_cast<int>(engine() % 201) - 100);
    } else if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(engine() % 201);
    } else if constexpr (is_short_real<T>) {
        if (static_cast<float>(static_cast<T>(-0.5F)) != -0.5F) {
            fail("the harness cannot draw this 16-bit type, since it does not hold -0.5: give `input` your own values");
        }
        // Rounding can reach 1, which lies outside the range.
        do {
            float wide = 0;
            draw(engine, wide);
            value = static_cast<T>(wide);
        } while (static_cast<float>(value) >= 1);
    } else if constexpr (is_real<T>) {
        constexpr int digits = std::min(std::numeric_limits<T>::digits, std::numeric_limits<double>::digits);
        value = static_cast<T>(static_cast<double>(engine() >> (64 - digits)) / (1ULL << (digits - 1)) - 1);
    } else if constexpr (is_complex<T>) {
        Part<T> real{};
        Part<T> imaginary{};
        draw(engine, real);
        draw(engine, imaginary);
        value = T(real, imaginary);
    } else {
        static_assert(sizeof(T) == 0, "the harness cannot draw random values of this type: give `input` or `inout` a "
                                      "std::vector of your own values");
    }
}

/// Gives the same value as an integer, a long double or a std::complex<long double>.
template <class T> auto widen(const T& value) {
    if constexpr (is_bool<T>) {
        return static_cast<int>(static_cast<bool>(value));
    } else if constexpr (std::is_integral_v<T>) {
        return +value;
    } else if constexpr (is_short_real<T>) {
        return static_cast<long double>(static_cast<float>(value));
    } else if constexpr (is_real<T>) {
        return static_cast<long double>(value);
    } else if constexpr (is_complex<T>) {
        return std::complex<long double>(value.real(), value.imag());
    } else {
        static_assert(sizeof(T) == 0, "the harness cannot compare values of this type: give each of its members to "
                                      "`expect_value`");
        return 0;
    }
}

/// Orders widened values, with NaN above all others.
template <class T> bool is_below(T left, T right) {
    if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(right)) {
            return !std::isnan(left);
        }
    }
    return left < right;
}

/// Moves each value of `least` and of `greatest` outwards, as far as is needed to enclose that of `values`.
template <class T>
void enclose(const unsigned char* values, std::size_t bytes, unsigned char* least, unsigned char* greatest) {
    const auto widened = [](const unsigned char* place) {
        T value;
        std::memcpy(static_cast<void*>(&value), place, sizeof(T));
        return widen(value);
    };
    for (std::size_t at = 0; at < bytes; at += sizeof(T)) {
        if (is_below(widened(values + at), widened(least + at))) {
            std::memcpy(least + at, values + at, sizeof(T));
        }
        if (is_below(widened(greatest + at), widened(values + at))) {
            std::memcpy(greatest + at, values + at, sizeof(T));
        }
    }
}

/// Gives |left - right|, which is 0 only if they are equal, whatever their widths and signs.
template <class T, class U> long double integer_distance(T left, U right) {
    if ((left > T{}) != (right > U{})) {
        return std::abs(static_cast<long double>(left) - static_cast<long double>(right));
    }
    // Unsigned subtraction wraps to the true difference of two numbers on the same side of 0.
    using Bits = std::make_unsigned_t<std::common_type_t<T, U, long long>>;
    const Bits difference = static_cast<Bits>(left) - static_cast<Bits>(right);
    bool left_is_less = static_cast<Bits>(left) < static_cast<Bits>(right);
    if (left == T{} || right == U{}) {
        left_is_less = right == U{};
    }
    if (left_is_less) {
        return static_cast<long double>(Bits{} - difference);
    }
    return static_cast<long double>(difference);
}

} // namespace element
} // namespace kbuild::check
