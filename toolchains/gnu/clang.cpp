#include "platform/host.hpp"
#include "toolchains/gnu/gnu.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

class Clang final : public GnuCompiler {
public:
    Clang() : GnuCompiler("clang", ".pch") {}

private:
    std::string version_of(const Macros& macros) const override {
        if (!macros.contains("__clang_patchlevel__") || macros.contains("_MSC_VER")) {
            return "";
        }
        return macros.at("__clang_major__") + "." + macros.at("__clang_minor__") + "." +
               macros.at("__clang_patchlevel__");
    }

    std::string driver_of(const std::string& verbose) const override {
        // The command of the compiler proper is an indented line that starts with the program in quotes.
        const std::size_t end = verbose.find("\" -cc1 ");
        const std::size_t start = verbose.rfind("\n \"", end);
        if (end == std::string::npos || start == std::string::npos) {
            return "";
        }
        return split_words(verbose.substr(start, end - start + 1)).value_or(Strings{""}).front();
    }

    Strings own_flags(const Tool& /*tool*/, Language /*language*/) const override { return {"-Qunused-arguments"}; }

    Strings precompiling_flags(const CompileJob& job) const override {
        // kbuild validates the header by content, where Clang would refuse it after a mere touch.
        if (job.product == Product::precompiled_header) {
            return {"-Xclang", "-fno-pch-timestamp"};
        }
        if (job.precompiled.empty()) {
            return {};
        }
        return {"-include-pch", job.precompiled};
    }

    Strings native_flags(const Strings& words) const override {
        // distcc does not distribute a command that has -Xclang. Only on x86 has the driver an option for each feature.
        const bool x86 = any_starts_with(words, "x86_64-");
        const std::vector<host::CpuFeature> known = host::cpu_features("x86_64");
        Strings flags;
        for (std::size_t at = 1; at < words.size(); ++at) {
            const std::string& option = words[at - 1];
            const std::string feature = words[at].substr(1); // A feature follows a plus or a minus.
            if (!x86 && (option == "-target-cpu" || option == "-target-feature")) {
                append(flags, {"-Xclang", option, "-Xclang", words[at]});
            } else if (option == "-target-cpu") {
                flags.push_back("-march=" + words[at]);
            } else if (option == "-target-feature" && std::ranges::count(known, feature, &host::CpuFeature::name) > 0) {
                flags.push_back((words[at].starts_with('+') ? "-m" : "-mno-") + feature);
            }
        }
        return flags;
    }

    /// Clang records no options, since it would record paths among them.
    Strings recording_flags(const Tool& /*tool*/) const override { return {}; }

    int first_version_with(const std::string& standard) const override {
        static const std::map<std::string, int> versions{{"c++17", 5},  {"c++20", 10}, {"c++23", 17},
                                                         {"c++26", 17}, {"c17", 6},    {"c23", 18}};
        if (!versions.contains(standard)) {
            return 0;
        }
        return versions.at(standard);
    }
};

} // namespace

std::shared_ptr<const Compiler> make_clang() { return std::make_shared<Clang>(); }

} // namespace kbuild
