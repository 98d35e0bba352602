#include "support/text.hpp"

#include <kbuild/error.hpp>

namespace kbuild {
namespace {

/// The source line with carets under the place. A long line is cut to a window around it.
std::string excerpt(const Location& location) {
    constexpr std::size_t window = 110;
    constexpr std::size_t least_after = 20;
    constexpr std::size_t kept_before = 40;
    const std::string ellipsis = "...";
    std::string text = replace_all(location.text, "\t", " ");
    std::size_t column = std::max(location.column, 1U) - 1;
    if (column > window - least_after && column <= text.size()) {
        text = ellipsis + text.substr(column - kept_before);
        column = ellipsis.size() + kept_before;
    }
    const std::string number = std::to_string(location.line);
    std::string result = "\n " + number + " | " + shorten(text, window);
    if (location.column > 0 && column <= text.size()) {
        const std::size_t width = std::clamp<std::size_t>(location.width, 1, window - std::min(column, window - 1));
        result += "\n " + std::string(number.size(), ' ') + " | " + std::string(column, ' ') + std::string(width, '^');
    }
    return result;
}

std::string render(const ErrorDetails& details) {
    std::string text = "error: " + details.message;
    if (!details.location.file.empty()) {
        text += "\n  --> " + details.location.str();
    }
    if (!details.location.text.empty()) {
        text += excerpt(details.location);
    }
    for (const std::string& note : details.notes) {
        text += "\n " + note;
    }
    if (!details.help.empty()) {
        text += "\n help: " + details.help;
    }
    if (!details.log.empty()) {
        text += "\n log: " + details.log;
    }
    return text;
}

} // namespace

std::string Location::str() const {
    if (line == 0) {
        return file;
    }
    std::string text = file + ":" + std::to_string(line);
    if (column > 0) {
        text += ":" + std::to_string(column);
    }
    return text;
}

Error::Error(ErrorDetails details) : std::runtime_error(render(details)), details_(std::move(details)) {}

Error::Error(Fault fault, std::string message, std::string help, Location location)
    : Error(ErrorDetails{
          .fault = fault, .message = std::move(message), .help = std::move(help), .location = std::move(location)}) {}

} // namespace kbuild
