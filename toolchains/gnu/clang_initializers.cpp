#include "toolchains/gnu/clang_initializers.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {

Strings initializer_survey_flags() {
    return {"-fsyntax-only",         "-Wno-error",       "-Wno-everything",
            "-Wglobal-constructors", "-Wsystem-headers", "-fno-caret-diagnostics"};
}

// The last line has an initialiser of its own, which shows that no flag has silenced the warning.
std::string initializer_survey_text(const Strings& include_lines) {
    return join(include_lines, "\n") + "\nint kbuild_unknown(); int kbuild_last = kbuild_unknown();\n";
}

std::size_t count_lines_before_initializer(std::string_view said) {
    const std::string prefix = std::string(prefix_file_name) + ":";
    std::size_t line_of_prefix = 1;
    for (const std::string& line : lines_of(said)) {
        // Clang names the includers of a warning only if they differ from those of the one before.
        const std::size_t in_prefix = line.find(prefix);
        if (in_prefix != std::string::npos) {
            line_of_prefix =
                static_cast<std::size_t>(std::max(leading_number(line.substr(in_prefix + prefix.size())), 1LL));
        }
        // Those of the standard library do not depend on each other.
        if (contains(line, "declaration requires a global") && !contains(line, "/include/c++/")) {
            return line_of_prefix - 1;
        }
    }
    return 0;
}

} // namespace kbuild
