// The first line of a witness is the frame. Each further line is a mark, which the source must still have: the line
// that NVRTC blamed, or every word of the source if it blamed none.
#include "toolchains/nvidia/nvrtc_witness.hpp"

#include "platform/files.hpp"
#include "support/digest.hpp"
#include "toolchains/formats/output.hpp"
#include "toolchains/nvidia/nvrtc_differences.hpp"

namespace kbuild::nvrtc {
namespace {

bool is_directive(const Strings& line, std::string_view names) {
    return line.front() == "#" && is_listed(token_at(line, 1), names);
}

/// Numbers are left out, since they are what tuning changes. The token before the line is put in, since it may be the
/// annotation that a function lacked.
std::string line_mark(const std::vector<Strings>& lines, std::size_t index) {
    std::string text;
    if (index > 0 && is_word_letter(lines[index - 1].back().front())) {
        text = lines[index - 1].back();
    }
    for (const std::string& token : lines[index]) {
        if (!is_digit(token.front())) {
            text.append(" ").append(token);
        }
    }
    return digest_of(text).hex();
}

/// Gives the directives that may change which text is compiled. A macro may do so if a condition names it, or if a
/// header follows it.
std::string steering_directives(const std::vector<Strings>& lines, const std::set<std::string>& tested_names) {
    std::string text;
    bool precedes_include = false;
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        precedes_include = precedes_include || is_directive(*line, "include*");
        const bool is_idle_macro = is_directive(*line, "define") && !precedes_include &&
                                   !tested_names.contains(std::string(token_at(*line, 2)));
        if (line->front() == "#" && !is_idle_macro && !is_directive(*line, "pragma")) {
            text += join(*line, " ") + "\n";
        }
    }
    return text;
}

} // namespace

SourceOutline::SourceOutline(const Survey& survey, const std::string& settings) {
    std::set<std::string> tested_names;
    for (const std::string& file : survey.own_files) {
        own_lines_[file] = tokens_by_line(try_read(file).value_or(""));
        add_file(own_lines_[file]);
        for (const Strings& line : own_lines_[file]) {
            if (is_directive(line, "if* elif*")) {
                tested_names.insert(line.begin(), line.end());
            }
        }
    }
    Key frame(settings);
    for (const std::string& file : survey.own_files) {
        frame.add(steering_directives(own_lines_[file], tested_names));
    }
    for (const std::string& file : survey.library_files) {
        frame.add(file).add(std::to_string(stamp_of(file).changed));
    }
    frame_ = frame.digest().hex();
}

void SourceOutline::add_file(const std::vector<Strings>& lines) {
    for (std::size_t index = 0; index < lines.size(); ++index) {
        line_marks_.insert(line_mark(lines, index));
        for (const std::string& token : lines[index]) {
            if (is_plain(token, "_") && !is_digit(token.front())) {
                words_.insert(token);
            }
        }
    }
}

std::string SourceOutline::mark_of(const std::string& file, unsigned line) const {
    const auto own = own_lines_.find(real_path(file));
    if (own == own_lines_.end()) {
        return "";
    }
    // The blamed line is the last that has tokens, in the text which ends with it.
    const std::string text = try_read(file).value_or("");
    std::size_t end = 0;
    for (unsigned passed = 0; passed < line && end < text.size(); ++passed) {
        end = std::min(text.find('\n', end), text.size()) + 1;
    }
    const std::size_t count = tokens_by_line(std::string_view(text).substr(0, end)).size();
    if (count == 0 || count > own->second.size()) {
        return "";
    }
    return line_mark(own->second, count - 1);
}

std::string SourceOutline::witness_of(std::string_view log) const {
    const std::vector<Diagnostic> diagnostics = parse_diagnostics(log);
    if (const auto error = std::ranges::find_if(diagnostics, &Diagnostic::error); error != diagnostics.end()) {
        std::vector<Location> places{error->location};
        places.insert(places.end(), error->context.begin(), error->context.end());
        for (const Location& place : places) {
            if (const std::string mark = mark_of(place.file, place.line); !mark.empty()) {
                return frame_ + "\n" + mark;
            }
        }
        // A library's header that fails by itself does so whatever code follows it.
        if (error->context.empty() && stamp_of(error->location.file).is_file()) {
            return frame_;
        }
    }
    return frame_ + "\n" + join(Strings(words_.begin(), words_.end()), "\n");
}

bool SourceOutline::bears_out(std::string_view witness) const {
    const Strings lines = split(witness, "\n");
    const auto is_present = [&](const std::string& mark) {
        return line_marks_.contains(mark) || words_.contains(mark);
    };
    return !lines.empty() && lines.front() == frame_ && std::all_of(lines.begin() + 1, lines.end(), is_present);
}

} // namespace kbuild::nvrtc
