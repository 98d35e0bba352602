#include "toolchains/gnu/gnu.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

class Gcc final : public GnuCompiler {
public:
    Gcc() : GnuCompiler("gcc", ".gch") {}

private:
    std::string version_of(const Macros& macros) const override {
        if (!macros.contains("__GNUC_PATCHLEVEL__") || macros.contains("__clang__")) {
            return "";
        }
        return macros.at("__GNUC__") + "." + macros.at("__GNUC_MINOR__") + "." + macros.at("__GNUC_PATCHLEVEL__");
    }

    std::string driver_of(const std::string& verbose) const override {
        return line_after(verbose, "COLLECT_GCC=").value_or("");
    }

    Strings own_flags(const Tool& tool, Language language) const override {
        // Headers are reported by the path on which they were found, which may hold a link that is later moved.
        Strings flags{"-fno-canonical-system-headers"};
        if (language != Language::cuda) {
            flags.emplace_back("-pipe");
        }
        if (language != Language::c && tool.os == "linux") {
            // Otherwise an inline function's static is shared by all modules, and none of them can be unloaded.
            flags.emplace_back("-fno-gnu-unique");
        }
        if (leading_number(tool.version) >= 11) {
            flags.emplace_back("-fdiagnostics-column-unit=byte");
        }
        return flags;
    }

    Strings precompiling_flags(const CompileJob& job) const override {
        Strings flags;
        if (job.names_own_headers) {
            // __FILE__ in a header beside the source must be what an ordinary compile makes it.
            flags.push_back("-fmacro-prefix-map=" + own_header_prefix(job.folder) + "=");
        }
        if (job.product == Product::prefix_survey) {
            flags.emplace_back("-fpch-preprocess"); // This shows a precompiled header of the user's, as a pragma.
        }
        // GCC adds the ending itself. No header stands beside it, so one that it refuses fails the step.
        const std::string stem = job.precompiled.substr(0, job.precompiled.rfind('.'));
        if (!stem.empty()) {
            append(flags, {"-include", stem});
        }
        return flags;
    }

    Strings native_flags(const Strings& words) const override {
        Strings flags;
        for (std::size_t at = 1; at < words.size(); ++at) {
            if (words[at].starts_with("-m") || words[at].starts_with("--param=")) {
                flags.push_back(words[at]);
            } else if (words[at - 1] == "--param") {
                flags.push_back("--param=" + words[at]);
            }
        }
        return flags;
    }

    Strings recording_flags(const Tool& tool) const override {
        if (leading_number(tool.version) < 11) {
            return {}; // These versions would record paths too.
        }
        return {"-frecord-gcc-switches"};
    }

    int first_version_with(const std::string& standard) const override {
        static const std::map<std::string, int> versions{{"c++17", 7},  {"c++20", 10}, {"c++23", 11},
                                                         {"c++26", 14}, {"c17", 8},    {"c23", 14}};
        if (!versions.contains(standard)) {
            return 0;
        }
        return versions.at(standard);
    }
};

} // namespace

std::shared_ptr<const Compiler> make_gcc() { return std::make_shared<Gcc>(); }

} // namespace kbuild
