// The processor as this process sees it, which under an emulator is less than a compiler would see.
#include "platform/files.hpp"
#include "platform/host.hpp"

#include <array>
#include <span>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace kbuild::host {
namespace {

/// Where the processor, or on Arm the system, reports its features.
enum Word { basic_c, more_b, more_c, more_d, newest_a, newest_d, avx10, extended_c, hwcap, hwcap2, word_count };
using Words = std::array<std::uint64_t, word_count>;

/// Registers that the system must save.
constexpr unsigned ymm = 0x6;
constexpr unsigned zmm = 0xE6;
constexpr unsigned tiles = 0x60000;

struct Feature {
    const char* name; ///< As GCC's options spell it. Bundles store it.
    Word word;
    unsigned bit;
    unsigned registers;
    const char* macro = nullptr; ///< Default: __NAME__.
};

// Those that serve only a kernel, or that hypervisors hide, are left out: no compiler uses them unasked.
// clang-format off
constexpr Feature x86_features[] = {
    {"sse3", basic_c, 0, 0}, {"pclmul", basic_c, 1, 0}, {"ssse3", basic_c, 9, 0},
    {"cx16", basic_c, 13, 0, "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16"}, {"sse4.1", basic_c, 19, 0, "__SSE4_1__"},
    {"sse4.2", basic_c, 20, 0, "__SSE4_2__"}, {"movbe", basic_c, 22, 0}, {"popcnt", basic_c, 23, 0},
    {"aes", basic_c, 25, 0}, {"rdrnd", basic_c, 30, 0}, {"fma", basic_c, 12, ymm}, {"avx", basic_c, 28, ymm},
    {"f16c", basic_c, 29, ymm}, {"bmi", more_b, 3, 0}, {"bmi2", more_b, 8, 0}, {"rdseed", more_b, 18, 0},
    {"adx", more_b, 19, 0}, {"clflushopt", more_b, 23, 0}, {"clwb", more_b, 24, 0}, {"sha", more_b, 29, 0},
    {"avx2", more_b, 5, ymm}, {"avx512f", more_b, 16, zmm}, {"avx512dq", more_b, 17, zmm},
    {"avx512ifma", more_b, 21, zmm}, {"avx512pf", more_b, 26, zmm}, {"avx512er", more_b, 27, zmm},
    {"avx512cd", more_b, 28, zmm}, {"avx512bw", more_b, 30, zmm}, {"avx512vl", more_b, 31, zmm}, {"gfni", more_c, 8, 0},
    {"movdiri", more_c, 27, 0}, {"movdir64b", more_c, 28, 0}, {"vaes", more_c, 9, ymm}, {"vpclmulqdq", more_c, 10, ymm},
    {"avx512vbmi", more_c, 1, zmm}, {"avx512vbmi2", more_c, 6, zmm}, {"avx512vnni", more_c, 11, zmm},
    {"avx512bitalg", more_c, 12, zmm}, {"avx512vpopcntdq", more_c, 14, zmm}, {"avx512vp2intersect", more_d, 8, zmm},
    {"avx512fp16", more_d, 23, zmm}, {"amx-bf16", more_d, 22, tiles, "__AMX_BF16__"},
    {"amx-tile", more_d, 24, tiles, "__AMX_TILE__"}, {"amx-int8", more_d, 25, tiles, "__AMX_INT8__"},
    {"cmpccxadd", newest_a, 7, 0}, {"sha512", newest_a, 0, ymm}, {"sm3", newest_a, 1, ymm}, {"sm4", newest_a, 2, ymm},
    {"avxvnni", newest_a, 4, ymm}, {"avxifma", newest_a, 23, ymm}, {"avx512bf16", newest_a, 5, zmm},
    {"amx-fp16", newest_a, 21, tiles, "__AMX_FP16__"}, {"avxvnniint8", newest_d, 4, ymm},
    {"avxneconvert", newest_d, 5, ymm}, {"avxvnniint16", newest_d, 10, ymm},
    {"apxf", newest_d, 21, 0x80000, "__APX_F__"}, {"avx10.2", avx10, 2, zmm, "__AVX10_2__"},
    {"lzcnt", extended_c, 5, 0}, {"sse4a", extended_c, 6, 0}, {"prfchw", extended_c, 8, 0}, {"tbm", extended_c, 21, 0},
    {"xop", extended_c, 11, ymm}, {"fma4", extended_c, 16, ymm},
};

constexpr Feature arm_features[] = {
    {"aes", hwcap, 3, 0, "__ARM_FEATURE_AES"}, {"sha2", hwcap, 6, 0, "__ARM_FEATURE_SHA2"},
    {"crc", hwcap, 7, 0, "__ARM_FEATURE_CRC32"}, {"lse", hwcap, 8, 0, "__ARM_FEATURE_ATOMICS"},
    {"fp16", hwcap, 10, 0, "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC"}, {"rdma", hwcap, 12, 0, "__ARM_FEATURE_QRDMX"},
    {"jscvt", hwcap, 13, 0, "__ARM_FEATURE_JCVT"}, {"fcma", hwcap, 14, 0, "__ARM_FEATURE_COMPLEX"},
    {"rcpc", hwcap, 15, 0, "__ARM_FEATURE_RCPC"}, {"sha3", hwcap, 17, 0, "__ARM_FEATURE_SHA3"},
    {"sm4", hwcap, 19, 0, "__ARM_FEATURE_SM4"}, {"dotprod", hwcap, 20, 0, "__ARM_FEATURE_DOTPROD"},
    {"sve", hwcap, 22, 0, "__ARM_FEATURE_SVE"}, {"fp16fml", hwcap, 23, 0, "__ARM_FEATURE_FP16_FML"},
    {"sve2", hwcap2, 1, 0, "__ARM_FEATURE_SVE2"}, {"frint", hwcap2, 8, 0, "__ARM_FEATURE_FRINT"},
    {"i8mm", hwcap2, 13, 0, "__ARM_FEATURE_MATMUL_INT8"},
    {"bf16", hwcap2, 14, 0, "__ARM_FEATURE_BF16_VECTOR_ARITHMETIC"}, {"sme", hwcap2, 23, 0, "__ARM_FEATURE_SME"},
    {"cssc", hwcap2, 34, 0, "__ARM_FEATURE_CSSC"}, {"mops", hwcap2, 43, 0, "__ARM_FEATURE_MOPS"},
};
// clang-format on

std::span<const Feature> features_of(const std::string& arch) {
    if (arch == "x86_64") {
        return x86_features;
    }
    if (arch == "aarch64") {
        return arm_features;
    }
    return {};
}

Processor described(std::string identity, const Words& words, unsigned saved) {
    // Those that an emulator may hide, and that every compiler has an option to turn off.
    constexpr std::string_view maskable =
        " avx fma f16c avx2 bmi bmi2 avx512f rdseed adx sha gfni vaes vpclmulqdq avxvnni "
        "avxifma sse4a prfchw movbe lzcnt ";
    Processor result{std::move(identity), {}, {}};
    const std::string own_arch = arch();
    for (const Feature& feature : features_of(own_arch)) {
        if ((words[feature.word] >> feature.bit & 1U) != 0 && (saved & feature.registers) == feature.registers) {
            result.features.emplace_back(feature.name);
        } else if (contains(maskable, " " + std::string(feature.name) + " ")) {
            result.missing_features.emplace_back(feature.name);
        }
    }
    return result;
}

#if defined(__x86_64__)

Processor inspect() {
    struct Leaf {
        unsigned eax = 0;
        unsigned ebx = 0;
        unsigned ecx = 0;
        unsigned edx = 0;
    };
    const auto ask = [](unsigned leaf, unsigned part) {
        Leaf answer;
        __cpuid_count(leaf, part, answer.eax, answer.ebx, answer.ecx, answer.edx);
        return answer;
    };
    constexpr unsigned has_xgetbv = 1U << 27U;
    constexpr unsigned has_avx10 = 1U << 19U;

    // Each question traps in a virtual machine, so few are asked. EAX says which further ones have an answer.
    const Leaf vendor = ask(0, 0);
    const Leaf basic = ask(1, 0);
    Leaf more;
    if (vendor.eax >= 7) {
        more = ask(7, 0);
    }
    Leaf newest;
    if (more.eax >= 1) {
        newest = ask(7, 1);
    }
    const Leaf extended = ask(0x80000001, 0);
    unsigned saved = 0;
    if ((basic.ecx & has_xgetbv) != 0) {
        __asm__("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    }
    unsigned avx10_version = 0;
    if ((newest.edx & has_avx10) != 0) {
        avx10_version = ask(0x24, 0).ebx & 0xFFU;
    }

    std::string identity;
    for (const unsigned word : {vendor.ebx, basic.eax, basic.ecx, basic.edx, more.ebx, more.ecx, more.edx, newest.eax,
                                newest.edx, extended.ecx, saved}) {
        identity += std::to_string(word) + " ";
    }
    // Each version of AVX10 holds the ones before it.
    const std::uint64_t avx10_versions = (std::uint64_t{2} << std::min(avx10_version, 32U)) - 1;
    return described(identity,
                     {basic.ecx, more.ebx, more.ecx, more.edx, newest.eax, newest.edx, avx10_versions, extended.ecx},
                     saved);
}

#elif defined(__linux__)

Processor inspect() {
    Words words{};
    words[hwcap] = getauxval(AT_HWCAP);
    words[hwcap2] = getauxval(AT_HWCAP2);
    return described(std::to_string(words[hwcap]) + " " + std::to_string(words[hwcap2]) + " " +
                         try_read("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").value_or(""),
                     words, 0);
}

#else

Processor inspect() {
    std::array<char, 256> brand{};
    std::size_t size = brand.size() - 1;
    sysctlbyname("machdep.cpu.brand_string", brand.data(), &size, nullptr, 0);
    // What every Apple processor has, in Linux's terms.
    Words words{};
    words[hwcap] = 0xB3FFFF;
    words[hwcap2] = 0x100;
    return described(brand.data(), words, 0);
}

#endif

} // namespace

std::string arch() {
#if defined(__x86_64__)
    return "x86_64";
#elif defined(__aarch64__)
    return "aarch64";
#else
#error "kbuild runs on x86-64 and AArch64"
#endif
}

std::vector<CpuFeature> cpu_features(const std::string& arch) {
    std::vector<CpuFeature> all;
    for (const Feature& feature : features_of(arch)) {
        if (feature.macro != nullptr) {
            all.push_back({feature.name, feature.macro});
        } else {
            all.push_back({feature.name, "__" + upper(feature.name) + "__"});
        }
    }
    return all;
}

const Processor& processor() {
    static const Processor known = inspect();
    return known;
}

} // namespace kbuild::host
