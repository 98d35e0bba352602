// Finds what NVRTC and nvcc both accept but read differently. nvcc preprocesses with the host compiler, after some
// two hundred of its headers, and parses GNU C++. NVRTC does neither.
// The survey expands no macros. Where it cannot tell whether a branch is taken it reads it, so it errs towards nvcc.
#include "platform/files.hpp"
#include "toolchains/nvidia/nvrtc.hpp"

#include <set>
#include <span>

namespace kbuild::nvrtc {
namespace {

using Tokens = std::span<const std::string>;

/// What a preprocessor condition comes to under the two compilers.
enum class Truth {
    no,
    yes,
    unknown, ///< It is the same under both.
    differs,
};

/// Whether the word is in a list that spaces separate. An entry that ends in "*" stands for any ending.
bool is_listed(std::string_view word, std::string_view list) {
    while (!list.empty()) {
        const std::string_view entry = list.substr(0, list.find(' '));
        if (word == entry || (entry.ends_with('*') && word.starts_with(entry.substr(0, entry.size() - 1)))) {
            return true;
        }
        list.remove_prefix(std::min(list.size(), entry.size() + 1));
    }
    return false;
}

/// A source that tests __CUDACC_RTC__ has chosen what NVRTC is to build.
constexpr std::string_view always_defined = "__CUDACC__ __CUDA_ARCH__ __cplusplus __CUDACC_RTC__";
/// nvcc builds a device module for the host's baseline processor.
constexpr std::string_view never_defined =
    "_WIN32 _WIN64 _MSC_VER _MSVC_LANG _M_* __APPLE__ __MINGW* __CYGWIN__ __CUDA__ __HIP* __OPENCL* __SYCL* __AVX512*";
constexpr std::string_view reserved_but_alike =
    "__CUDA_ARCH_* __CUDACC_VER_* __CUDACC_DEBUG__ __CUDACC_RDC__ __CUDA_NO_* __NVCC_DIAG_PRAGMA_SUPPORT__ __LP64__ "
    "__host__ __device__ __global__ __shared__ __constant__ __forceinline__ __launch_bounds__ __align__ __LINE__";
/// These are macros of the C library, and a few of CUDA's that only one compiler has.
constexpr std::string_view library_macros =
    "M_PI* M_E M_Ef M_El M_LN* M_LOG2E* M_LOG10E* M_SQRT* M_1_PI* M_2_PI* M_2_SQRTPI* HUGE_VAL* MAXFLOAT SNAN* FP_* "
    "MATH_ERR* FLT_* DBL_* LDBL_* DECIMAL_DIG INT8_* INT16_* INT32_* INT64_* UINT8_* UINT16_* UINT32_* UINT64_* "
    "INT_* UINT_* INTPTR_* UINTPTR_* INTMAX_* UINTMAX_* PTRDIFF_* SIZE_MAX SSIZE_MAX WCHAR_* CHAR_* SCHAR_* UCHAR_* "
    "SHRT_* USHRT_* LONG_* ULONG_* LLONG_* ULLONG_* WORD_BIT BYTE_ORDER LITTLE_ENDIAN BIG_ENDIAN PDP_ENDIAN EOF "
    "BUFSIZ EXIT_SUCCESS EXIT_FAILURE RAND_MAX PATH_MAX NAME_MAX LINE_MAX FILENAME_MAX TMP_MAX IOV_MAX PIPE_BUF "
    "MAX_INPUT MAX_CANON NZERO MB_LEN_MAX MB_CUR_MAX SEEK_* CLOCK_* CLOCKS_PER_SEC TIME_UTC FD_SET* PTHREAD_* "
    "stdin stdout stderr alloca htobe* htole* be16toh be32toh be64toh le16toh le32toh le64toh linux unix va_* "
    "CUDA_DOUBLE_MATH_FUNCTIONS NV_IF_* NV_IS_* NV_PROVIDES_* NV_TARGET_*";
/// nvrtc_implicit.h defines these as nvcc does.
constexpr std::string_view implicit_macros =
    "INFINITY NAN HUGE_VAL HUGE_VALF M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI "
    "M_SQRT2 M_SQRT1_2 CHAR_BIT SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX "
    "LONG_MAX LONG_MIN ULONG_MAX LLONG_MAX LLONG_MIN ULLONG_MAX offsetof";
constexpr std::string_view implicit_types = "int8_t int16_t int32_t int64_t";
constexpr std::string_view pragmas_alike = "once unroll nounroll pack nv_* diag_* hd_warning_disable region endregion";
constexpr std::string_view attributes_alike =
    "aligned __aligned__ always_inline __always_inline__ noinline __noinline__ unused __unused__ device host global";

bool is_reserved(std::string_view name) {
    return name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

std::string_view token_at(Tokens tokens, std::size_t index) {
    if (index >= tokens.size()) {
        return {};
    }
    return tokens[index];
}

/// The position of the first `wanted` outside all parentheses, or of the ")" that closes one opened before.
std::size_t find_outside_parentheses(Tokens tokens, std::string_view wanted) {
    int depth = 0;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (depth == 0 && (tokens[at] == wanted || tokens[at] == ")")) {
            return at;
        }
        depth += static_cast<int>(tokens[at] == "(") - static_cast<int>(tokens[at] == ")");
    }
    return tokens.size();
}

Truth negated(Truth truth) {
    if (truth == Truth::yes) {
        return Truth::no;
    }
    if (truth == Truth::no) {
        return Truth::yes;
    }
    return truth;
}

Truth either(Truth left, Truth right) {
    for (const Truth strongest : {Truth::yes, Truth::differs, Truth::unknown}) {
        if (left == strongest || right == strongest) {
            return strongest;
        }
    }
    return Truth::no;
}

/// `arguments` starts after the "(" of a call of pow.
bool has_double_literal_exponent(Tokens arguments) {
    const std::size_t close = find_outside_parentheses(arguments, ")");
    if (close < 3 || close == arguments.size()) {
        return false;
    }
    const std::string& last = arguments[close - 1];
    const bool stands_alone = arguments[close - 2] == "," || arguments[close - 2] == "-";
    return stands_alone && contains(last, ".") && (is_digit(last.back()) || last.back() == '.');
}

/// Says whether a definition is like `NAME(...) f(0, ##__VA_ARGS__)`. Given no argument, a strict GCC keeps that comma.
bool pastes_comma_to_only_argument(Tokens definition) {
    const std::string text = join(Strings(definition.begin() + 1, definition.end()), "");
    return text.starts_with("(...)") && contains(text, ",##__VA_ARGS__");
}

/// NVRTC reads a source as bytes, and has no encoding for a character beyond ASCII.
bool needs_encoding(const std::string& token) {
    if (token.back() != '"' && token.back() != '\'') {
        return false;
    }
    const bool has_prefix = is_word_letter(token.front()) && token.front() != 'R';
    const bool beyond_ascii = std::ranges::any_of(token, [](unsigned char letter) { return letter > 127; });
    return (has_prefix && beyond_ascii) || contains(token, "\\u") || contains(token, "\\U");
}

/// What the compilers read differently at the start of `code`, if anything.
std::string difference_at(Tokens code) {
    const std::string& word = code.front();
    const std::string_view next = token_at(code, 1);
    if (word == "__COUNTER__" || word == "no_unique_address" || word.starts_with("underlying_type")) {
        return "uses " + word;
    }
    if (word == "_Pragma" && contains(token_at(code, 2), "_macro")) {
        return "has a pragma that NVRTC ignores";
    }
    const bool is_gnu_attribute =
        (word == "gnu" && next == "::") || (word == "}" && (next == "__attribute__" || next == "__align__")) ||
        (word == "__attribute__" && (!is_listed(token_at(code, 3), attributes_alike) || token_at(code, 4) == ","));
    if (is_gnu_attribute) {
        return "has a GNU attribute that NVRTC may ignore";
    }
    if (word == "pow" && next == "(" && !has_double_literal_exponent(code.subspan(2))) {
        return "calls pow, for which NVRTC may select another overload";
    }
    if (needs_encoding(word)) {
        return "has a Unicode literal";
    }
    return "";
}

class Surveyor {
public:
    Surveyor(const Strings& include_dirs, const Strings& trusted_dirs)
        : include_dirs_(include_dirs), trusted_dirs_(trusted_dirs) {}

    Survey run(const std::string& source) {
        read(source, true);
        if (result_.declares_implicit_names && !tested_implicit_macro_.empty()) {
            note(source, "tests " + tested_implicit_macro_);
        }
        return result_;
    }

private:
    /// One #if with its later branches.
    struct Conditional {
        bool skipped = false; ///< The present branch is certainly not compiled.
        bool settled = false; ///< The later branches are certainly not compiled.
    };

    void note(const std::string& file, const std::string& difference) {
        if (result_.difference.empty() && !difference.empty()) {
            result_.difference = name_of(file) + " " + difference;
        }
    }

    void read(const std::string& file, bool is_source) {
        if (!seen_.insert(real_path(file)).second) {
            return;
        }
        std::string text = try_read(file).value_or("");
        if (is_wide(text)) {
            result_.wide_header = file;
            return;
        }
        if (text.find('\0') != std::string::npos) {
            note(file, "holds a NUL byte");
        }
        if (text.starts_with("\xEF\xBB\xBF")) {
            text.erase(0, 3);
            if (!is_source) {
                note(file, "starts with a byte order mark");
            }
        }
        const std::vector<Strings> lines = tokens_by_line(text);
        std::vector<Conditional> open;
        Strings code;
        for (std::size_t index = 0; index < lines.size(); ++index) {
            const Tokens line = lines[index];
            const bool is_directive = line.size() > 1 && line[0] == "#";
            if (index + 1 < lines.size() && is_guard(line, lines[index + 1])) {
                guards_.insert(line[2]);
            }
            if (is_directive && follow_conditional(file, line[1], line.subspan(2), open)) {
                continue;
            }
            if (!open.empty() && open.back().skipped) {
                continue;
            }
            if (is_directive) {
                read_directive(file, line[1], line.subspan(2));
            } else {
                append(code, lines[index]);
            }
        }
        read_code(file, code);
    }

    static bool is_guard(Tokens line, const Strings& next) {
        return line.size() == 3 && line[0] == "#" && line[1] == "ifndef" &&
               (next == Strings{"#", "define", line[2]} || next == Strings{"#", "define", line[2], "1"});
    }

    /// Returns whether the directive is part of a conditional.
    bool follow_conditional(const std::string& file, const std::string& directive, Tokens operands,
                            std::vector<Conditional>& open) {
        if (directive.starts_with("if")) {
            open.push_back({.settled = !open.empty() && open.back().skipped});
        } else if (open.empty() || !is_listed(directive, "elif* else endif")) {
            return false;
        }
        if (directive == "endif") {
            open.pop_back();
            return true;
        }
        Truth truth = Truth::yes;
        if (open.back().settled) {
            truth = Truth::no;
        } else if (directive.ends_with("ndef")) {
            truth = negated(is_defined(std::string(token_at(operands, 0))));
        } else if (directive.ends_with("def")) {
            truth = is_defined(std::string(token_at(operands, 0)));
        } else if (directive != "else") {
            truth = evaluate(file, operands);
        }
        if (truth == Truth::differs) {
            note(file, "tests " + differing_name_);
        }
        open.back() = {.skipped = truth == Truth::no, .settled = open.back().settled || truth == Truth::yes};
        return true;
    }

    Truth is_defined(const std::string& name) {
        if (is_listed(name, always_defined)) {
            return Truth::yes;
        }
        if (is_listed(name, never_defined)) {
            return Truth::no;
        }
        if (is_listed(name, implicit_macros)) {
            tested_implicit_macro_ = name;
            return Truth::unknown;
        }
        const bool is_compilers = is_reserved(name) && !is_listed(name, reserved_but_alike) && !guards_.contains(name);
        if (is_compilers || is_listed(name, library_macros)) {
            differing_name_ = name;
            return Truth::differs;
        }
        return Truth::unknown;
    }

    bool has_differing_value(Tokens expression) {
        return std::ranges::any_of(expression, [&](const std::string& word) {
            if (differing_values_.contains(word)) {
                differing_name_ = word;
                return true;
            }
            return is_defined(word) == Truth::differs;
        });
    }

    Truth evaluate(const std::string& file, Tokens condition) {
        // Each operator is a level of recursion.
        constexpr std::size_t most_tokens = 2000;
        if (condition.size() > most_tokens) {
            differing_name_ = "a condition that is too long to follow";
            return Truth::differs;
        }
        if (const std::size_t at = find_outside_parentheses(condition, "||"); at < condition.size()) {
            const Truth left = evaluate(file, condition.first(at));
            return either(left, evaluate(file, condition.subspan(at + 1)));
        }
        if (const std::size_t at = find_outside_parentheses(condition, "&&"); at < condition.size()) {
            const Truth left = evaluate(file, condition.first(at));
            return negated(either(negated(left), negated(evaluate(file, condition.subspan(at + 1)))));
        }
        const std::string_view first = token_at(condition, 0);
        if (first == "!") {
            return negated(evaluate(file, condition.subspan(1)));
        }
        if (first == "(" && find_outside_parentheses(condition.subspan(1), ")") + 2 == condition.size()) {
            return evaluate(file, condition.subspan(1, condition.size() - 2));
        }
        if (first == "defined" && (condition.size() == 2 || condition.size() == 4)) {
            return is_defined(condition[condition.size() / 2]);
        }
        if (first == "0" && condition.size() == 1) {
            return Truth::no;
        }
        // A header that NVRTC does not find may be one of the host compiler's.
        if (first == "__has_include" && condition.size() > 3 &&
            !locate(file, condition.subspan(2, condition.size() - 3)).empty()) {
            return Truth::unknown;
        }
        if (has_differing_value(condition)) {
            return Truth::differs;
        }
        return Truth::unknown;
    }

    /// The file that nvcc takes for a name in quotes or angle brackets. Empty if it is in no folder that NVRTC has.
    [[nodiscard]] std::string locate(const std::string& includer, Tokens operand) const {
        const std::string spelling = join(Strings(operand.begin(), operand.end()), "");
        if (spelling.size() < 3) {
            return "";
        }
        const std::string name = spelling.substr(1, spelling.size() - 2);
        if (std::string beside = path_in(parent_of(includer), name);
            spelling.starts_with('"') && stamp_of(beside).is_file()) {
            return beside;
        }
        for (const std::string& folder : include_dirs_) {
            if (std::string path = path_in(folder, name); stamp_of(path).is_file()) {
                return path;
            }
        }
        return "";
    }

    void read_include(const std::string& file, Tokens operand) {
        if (operand.front() != "<" && !operand.front().starts_with('"')) {
            note(file, "includes a header that a macro names");
            return;
        }
        const std::string header = locate(file, operand);
        const auto holds_header = [&](const std::string& folder) { return below(folder, header).has_value(); };
        if (!header.empty() && std::ranges::none_of(trusted_dirs_, holds_header)) {
            read(header, false);
        }
    }

    void read_directive(const std::string& file, const std::string& directive, Tokens operands) {
        if (operands.empty()) {
            return;
        }
        if (directive == "include") {
            read_include(file, operands);
        } else if (directive == "pragma" && !is_listed(operands.front(), pragmas_alike)) {
            note(file, "has #pragma " + operands.front() + ", which NVRTC ignores");
        } else if (directive == "include_next") {
            note(file, "uses #include_next");
        } else if ((directive == "define" || directive == "undef") && operands.front() == "NDEBUG") {
            // Under nvcc the toolkit's headers include <assert.h> again, which then sees the change.
            note(file, "changes NDEBUG");
        } else if (directive == "define") {
            if (has_differing_value(operands.subspan(1))) {
                differing_values_.insert(operands.front());
            }
            if (pastes_comma_to_only_argument(operands)) {
                note(file, "has a macro whose comma NVRTC drops and nvcc keeps");
            }
            read_code(file, operands.subspan(1));
        }
    }

    void read_code(const std::string& file, Tokens code) {
        bool in_typedef = false;
        for (std::size_t at = 0; at < code.size(); ++at) {
            const std::string& word = code[at];
            const std::string_view next = token_at(code, at + 1);
            note(file, difference_at(code.subspan(at)));
            if (word == "__BASE_FILE__" || word == "__DATE__" || word == "__TIME__") {
                result_.depends_on_compile = true;
            }
            in_typedef = word == "typedef" || (in_typedef && word != ";");
            const bool is_declared = next == "=" || (in_typedef && (next == ";" || next == ","));
            if (is_declared && (is_listed(word, implicit_types) || is_listed(word, implicit_macros))) {
                result_.declares_implicit_names = true;
            }
        }
    }

    const Strings& include_dirs_;
    const Strings& trusted_dirs_;
    Survey result_;
    std::set<std::string> seen_;
    std::set<std::string> guards_;
    std::set<std::string> differing_values_; ///< The source's macros whose values come from the compiler's.
    std::string differing_name_;             ///< The last macro that was found to differ.
    std::string tested_implicit_macro_;
};

} // namespace

Survey survey(const std::string& source, const Strings& include_dirs, const Strings& trusted_dirs) {
    return Surveyor(include_dirs, trusted_dirs).run(source);
}

} // namespace kbuild::nvrtc
