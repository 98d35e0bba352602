// Which flags are known to name no input that a dependency list would leave out. Any other flag may.
#include "toolchains/formats/gnu_options.hpp"
#include "toolchains/formats/output.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Each member is a list of words. In a pattern, `*` stands for any text.
struct KnownFlags {
    const char* harmless = "";     ///< Patterns.
    const char* excepted = "";     ///< Patterns for flags that match one of those, and are not harmless.
    const char* with_operand = ""; ///< These are harmless together with the word that follows.
};

constexpr KnownFlags gnu_flags{
    .harmless = "-D* -U* -I* -isystem* -iquote* -idirafter* -include -imacros -isysroot* --sysroot* -target --target=* "
                "-arch -std=* -stdlib=* -O* -g* -m* -f* -W* -w -pedantic* -pthread -pipe -ansi -nostdinc* -nostdlib* "
                "-L* -l* -static-lib* -rdynamic -s --param* *.a *.so *.so.* *.dylib *.o",
    .excepted = "-Wa,* -Wp,* -fprofile* -fauto-profile* -fbranch-probabilities -fplugin* -fpass-plugin* -fmodule* "
                "-fsanitize* -fuse-ld=* -fpch* -fxray* -mllvm* -f*list=* -f*file=* -m*file=* -f*dir=* -f*path=*"};

constexpr KnownFlags linker_flags{
    .harmless = "--as-needed --no-as-needed --whole-archive --no-whole-archive --start-group --end-group --push-state "
                "--pop-state -Bstatic -Bdynamic -Bsymbolic* --gc-sections --no-undefined --*-new-dtags --sort-common "
                "--allow-shlib-undefined --export-dynamic --exclude-libs=* --build-id* -O* -s -rpath=* -dead_strip*",
    .with_operand = "-z -rpath -soname -undefined --exclude-libs"};

/// These are written with dashes, and match with slashes too.
constexpr KnownFlags msvc_flags{
    .harmless = "-D* -U* -I* -external:I* -external:W* -FI* -W* -w* -O* -std:* -arch:* -fp:* -EH* -G* -MD -MDd -MT "
                "-MTd -Zc:* -Z7 -openmp* -permissive* -utf-8 -bigobj -nologo -LIBPATH:* -libpath:* -DEBUG* *.lib",
    .excepted = "-GL -DEF:* -ORDER:*",
    .with_operand = "-D -U -I -FI -external:I"};

constexpr KnownFlags nvcc_flags{
    .harmless =
        "-D* -U* -I* -O* -g -G -w -lineinfo -std=* -gencode=* -arch=sm_* -arch=compute_* -maxrregcount=* -rdc=* "
        "--use_fast_math -use_fast_math --ftz=* -ftz=* --prec-* -prec-* --fmad=* -fmad=* --expt-* "
        "--extended-lambda -ccbin=*",
    .with_operand = "-D -U -I -gencode -maxrregcount -ccbin"};

constexpr KnownFlags opencl_flags{.harmless = "-D* -I* -cl-* -g -w -Werror", .with_operand = "-D -I"};

/// Unlike the names of files on Windows, flags differ by their case.
bool matches(std::string_view pattern, std::string_view word) {
    const std::size_t star = pattern.find('*');
    if (star == std::string_view::npos) {
        return word == pattern;
    }
    if (!word.starts_with(pattern.substr(0, star))) {
        return false;
    }
    for (std::size_t rest = star; rest <= word.size(); ++rest) {
        if (matches(pattern.substr(star + 1), word.substr(rest))) {
            return true;
        }
    }
    return false;
}

bool matches_any(const char* patterns, const std::string& word) {
    return std::ranges::any_of(split(patterns, " "), [&](const std::string& one) { return matches(one, word); });
}

/// Gives the index of the first unknown word, if there is one.
std::optional<std::size_t> find_unknown(const Strings& words, const KnownFlags& known) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        if (matches_any(known.with_operand, word)) {
            ++at;
        } else if (word.starts_with('@') || !matches_any(known.harmless, word) || matches_any(known.excepted, word)) {
            return at;
        }
    }
    return std::nullopt;
}

bool is_known_gnu_option(const Option& option) {
    if (is_for_linker(option)) {
        return !find_unknown(linker_words(option), linker_flags);
    }
    return !find_unknown({option.front()}, gnu_flags);
}

std::string first_unknown_gnu_flag(const Strings& words) {
    for (const Option& option : split_options(words)) {
        if (!is_known_gnu_option(option)) {
            return join(option, " ");
        }
    }
    return "";
}

std::string first_unknown_in(const std::string& dialect, const Strings& words) {
    if (dialect == "gnu") {
        return first_unknown_gnu_flag(words);
    }
    Strings dashed = words;
    KnownFlags known;
    if (dialect == "msvc") {
        known = msvc_flags;
        for (std::string& word : dashed) {
            if (word.starts_with('/')) {
                word.front() = '-';
            }
        }
    } else if (dialect == "nvcc") {
        known = nvcc_flags;
    } else if (dialect == "opencl") {
        known = opencl_flags;
    }
    if (const std::optional<std::size_t> at = find_unknown(dashed, known)) {
        return words[*at];
    }
    return "";
}

} // namespace

Strings users_flags(const Tool& tool, const Settings& settings, bool for_link) {
    const Usage& usage = settings.usage;
    const std::string& dialect = tool.compiler->traits().dialect;
    const bool takes_environment = tool.language == Language::c || tool.language == Language::cxx;
    Strings words = tool.arguments;
    if (takes_environment) {
        append(words, usage.environment.of(tool.language).flags);
    }
    append(words, raw_flags(usage.flags, dialect));
    if (for_link) {
        if (takes_environment) {
            append(words, usage.environment.link_flags);
        }
        append(words, raw_flags(usage.link_flags, dialect));
    }
    return words;
}

Strings folders_in_flags(const Strings& words) {
    Strings folders;
    for (const Option& option : split_options(words)) {
        for (const char* name : {"-I", "-isystem", "-iquote", "-idirafter", "-L"}) {
            if (std::optional<std::string> folder = operand_of(unwrapped(option), name)) {
                folders.push_back(std::move(*folder));
            }
        }
    }
    return folders;
}

std::string first_unknown_flag(DialectFlags flags, const Environment& environment) {
    const std::map<std::string, std::string> dialect_of_variable{{"CL", "msvc"},
                                                                 {"_CL_", "msvc"},
                                                                 {"LINK", "msvc"},
                                                                 {"_LINK_", "msvc"},
                                                                 {"NVCC_PREPEND_FLAGS", "nvcc"},
                                                                 {"NVCC_APPEND_FLAGS", "nvcc"},
                                                                 {"CUDAFE_FLAGS", ""},
                                                                 {"PTXAS_FLAGS", ""},
                                                                 {"CCC_OVERRIDE_OPTIONS", ""}};
    for (const auto& [name, value] : environment) {
        if (const auto dialect = dialect_of_variable.find(name); dialect != dialect_of_variable.end()) {
            append(flags[dialect->second], split(value, " \t"));
        }
    }
    for (const auto& [dialect, words] : flags) {
        if (std::string flag = first_unknown_in(dialect, words); !flag.empty()) {
            return flag;
        }
    }
    return "";
}

bool names_this_processor(std::string_view options) {
    return contains(options, "=native") || contains(options, "-xHost");
}

bool reads_clock_unasked(const std::string& program) {
    return has(Strings{"nvcc", "cicc", "cudafe++", "ptxas", "fatbinary", "nvlink"}, name_of(program));
}

} // namespace kbuild
