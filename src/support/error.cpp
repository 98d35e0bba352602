#include "support/text.hpp"

#include <kbuild/error.hpp>

namespace kbuild {
namespace {

/// The source line with carets under the place. A long line is cut to a window around it.
std::string excerpt(const Location& location) {
    constexpr std::size_t window = 110;
    std::string text = replace_all(location.text, "\t", " ");
    std::size_t column = location.column > 0 ? location.column - 1 : 0;
    if (column > window - 20 && column <= text.size()) {
        text = "..." + text.substr(column - 40);
        column = 43;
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
    return details.log.empty() ? text : text + "\n log: " + details.log;
}

} // namespace

std::string Location::str() const {
    std::string text = file;
    for (const unsigned number : {line, line > 0 ? column : 0}) {
        if (number > 0) {
            text.append(":").append(std::to_string(number));
        }
    }
    return text;
}

Error::Error(ErrorDetails details) : std::runtime_error(render(details)), details_(std::move(details)) {}

Error::Error(Fault fault, std::string message, std::string help, Location location)
    : Error(ErrorDetails{fault, std::move(message), std::move(help), std::move(location)}) {}

} // namespace kbuild
