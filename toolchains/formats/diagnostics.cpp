// Finding the errors and warnings in what compilers and linkers print.
#include "toolchains/formats/output.hpp"

namespace kbuild {
namespace {

constexpr std::size_t npos = std::string_view::npos;

unsigned line_number(std::string_view text) { return static_cast<unsigned>(leading_number(text)); }

/// Removes the "(1,2)" or "(1)" that `text` ends with, and gives its numbers.
std::vector<unsigned> take_numbers_in_parentheses(std::string_view& text) {
    const std::size_t open = text.rfind('(');
    if (!text.ends_with(')') || open == npos || !is_digit(text[open + 1])) {
        return {};
    }
    std::vector<unsigned> numbers;
    for (const std::string& number : split(text.substr(open + 1), ",)")) {
        numbers.push_back(line_number(number));
    }
    text = text.substr(0, open);
    return numbers;
}

/// Removes the ":1:2" or ":1" that `text` ends with, and gives its numbers.
std::vector<unsigned> take_numbers_after_colons(std::string_view& text) {
    std::vector<unsigned> numbers;
    while (numbers.size() < 2 && contains(text, ":")) {
        const std::size_t colon = text.rfind(':');
        const std::string_view number = text.substr(colon + 1);
        if (number.empty() || !std::ranges::all_of(number, is_digit)) {
            break;
        }
        numbers.insert(numbers.begin(), line_number(number));
        text = text.substr(0, colon);
    }
    return numbers;
}

/// Reads "file:1:2", "file:1", "file(1,2)" or "file(1)". Anything else is no place.
std::optional<Location> parse_place(std::string_view text) {
    text = trim(text);
    std::vector<unsigned> numbers = take_numbers_in_parentheses(text);
    if (numbers.empty()) {
        numbers = take_numbers_after_colons(text);
    }
    if (numbers.empty()) {
        return std::nullopt;
    }
    numbers.resize(2);
    return Location{.file = std::string(text), .line = numbers[0], .column = numbers[1]};
}

/// A line such as "m.c:1:2: error: message", in its parts.
struct Heading {
    std::string_view origin; ///< The place or the program, with the separator after it.
    std::string_view severity;
    std::string_view message;

    [[nodiscard]] bool is_note() const { return severity == "note" || severity == "remark"; }
    [[nodiscard]] bool is_warning() const { return severity == "warning" || severity == "Warning"; }
    [[nodiscard]] std::optional<Location> place() const {
        constexpr std::size_t separator_size = 2;
        if (origin.size() < separator_size) {
            return std::nullopt;
        }
        return parse_place(origin.substr(0, origin.size() - separator_size));
    }
};

/// Says whether the text is a place with its separator, or a program's name as in "nvcc fatal : message".
bool is_origin(std::string_view text) {
    if (text.ends_with(": ") || text.ends_with("; ")) {
        return true;
    }
    return text.ends_with(' ') && !text.starts_with(' ') && is_plain(trim(text), "+");
}

/// Finds the first severity in the line that follows an origin, and that a colon follows.
std::optional<Heading> parse_heading(std::string_view line) {
    // A code, such as " C2065" or " #177-D", may stand between the severity and its colon.
    constexpr std::size_t longest_code = 11;
    std::optional<Heading> first;
    std::size_t first_at = npos;
    for (const std::string_view word : {"fatal error", "catastrophic error", "internal compiler error", "error",
                                        "Error", "fatal", "warning", "Warning", "note", "remark"}) {
        for (std::size_t at = line.find(word); at < first_at; at = line.find(word, at + 1)) {
            const std::string_view origin = line.substr(0, at);
            const std::string_view rest = line.substr(at + word.size());
            if (rest.find(": ") <= longest_code && !is_word_letter(rest.front()) && is_origin(origin)) {
                first = Heading{.origin = origin, .severity = word, .message = trim(*text_after(rest, ": "))};
                first_at = at;
            }
        }
    }
    return first;
}

/// Reads a line that names an includer or an instantiation.
std::optional<Location> parse_context(std::string_view line) {
    std::string_view text = trim(line);
    for (const std::string_view opening : {"In file included from ", "from "}) {
        if (text.starts_with(opening)) {
            text.remove_prefix(opening.size());
            return parse_place(text.substr(0, text.size() - 1)); // A comma or a colon ends the line.
        }
    }
    if (const std::size_t at = text.find(":   required "); at != npos) {
        return parse_place(text.substr(0, at));
    }
    // NVIDIA's front end writes "instantiation of ... at line 3 of file".
    constexpr std::string_view at_line = " at line ";
    const std::size_t at = text.rfind(at_line);
    if (at == npos) {
        return std::nullopt;
    }
    const std::optional<std::string_view> file = text_after(text.substr(at), " of ");
    if (!file) {
        return std::nullopt;
    }
    return Location{.file = std::string(*file), .line = line_number(text.substr(at + at_line.size()))};
}

/// GNU ld gives most of its errors no severity, so they are known by their words.
std::optional<std::string_view> linker_error_in(std::string_view line) {
    for (const char* phrase : {"undefined reference to", "multiple definition of", "cannot find -l", "cannot find /"}) {
        if (const std::size_t at = line.find(phrase); at != npos) {
            return line.substr(at);
        }
    }
    // These follow the name of the file at fault, which the message must keep.
    if (contains(line, "relocation R_") || contains(line, "file format not recognized")) {
        return text_after(line, "ld: ").value_or(line);
    }
    return std::nullopt;
}

/// Says whether the line is like "   12 | source text".
bool quotes_source(std::string_view line) {
    const std::size_t bar = line.find(" | ");
    return bar != npos && line.find_first_not_of(" 0123456789") > bar;
}

/// A driver's summary of a failed link says nothing new.
bool is_link_summary(std::string_view line) {
    return contains(line, "returned 1 exit status") || contains(line, "linker command failed");
}

class DiagnosticReader {
public:
    void read(std::string_view line) {
        if (quotes_source(line) || read_heading(line)) {
            return;
        }
        if (const std::optional<Location> context = parse_context(line)) {
            // NVIDIA's context follows its diagnostic, and GCC's comes before it.
            if (contains(line, " at line ") && !diagnostics_.empty()) {
                diagnostics_.back().context.push_back(*context);
            } else {
                pending_context_.push_back(*context);
            }
        } else if (const std::optional<std::string_view> message = linker_error_in(line)) {
            diagnostics_.push_back({.error = true, .message = std::string(*message)});
        }
    }

    std::vector<Diagnostic> finish() && {
        // An instantiation says more than an includer, so it goes first. Only an instantiation has a column.
        for (Diagnostic& one : diagnostics_) {
            std::stable_partition(one.context.begin(), one.context.end(),
                                  [](const Location& place) { return place.column > 0; });
        }
        return std::move(diagnostics_);
    }

private:
    /// Says whether the line was an error, a warning or a note.
    bool read_heading(std::string_view line) {
        const std::optional<Heading> heading = parse_heading(line);
        if (!heading) {
            return false;
        }
        const std::optional<Location> place = heading->place();
        if (heading->is_note()) {
            if (place && !diagnostics_.empty()) {
                diagnostics_.back().context.push_back(*place);
            }
            return true;
        }
        if (!place && line.starts_with(' ')) {
            return false;
        }
        std::vector<Location> context = std::exchange(pending_context_, {});
        if (!is_link_summary(line)) {
            std::ranges::reverse(context);
            diagnostics_.push_back({.error = !heading->is_warning(),
                                    .location = place.value_or(Location{}),
                                    .message = std::string(heading->message),
                                    .context = std::move(context)});
        }
        return true;
    }

    std::vector<Diagnostic> diagnostics_;
    std::vector<Location> pending_context_; ///< The places that lead to the next diagnostic.
};

} // namespace

std::vector<Diagnostic> parse_diagnostics(std::string_view text) {
    DiagnosticReader reader;
    for (const std::string& line : lines_of(text)) {
        reader.read(line);
    }
    return std::move(reader).finish();
}

} // namespace kbuild
