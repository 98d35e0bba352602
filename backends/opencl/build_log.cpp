#include "backends/opencl/build_log.hpp"

#include "support/text.hpp"

#include <set>

namespace kbuild::opencl {
namespace {

bool is_log_noise(std::string_view line) {
    if (line.starts_with("In file included from ")) {
        return contains(line, wrapper_name) || contains(line, "<kernel>");
    }
    if (line.starts_with("Device ") && contains(line, " failed to build the program")) {
        return true;
    }
    if (is_digit(line.front()) && line.ends_with(" generated.")) {
        return true;
    }
    // NVIDIA's driver says the second of these about every kernel.
    return line.starts_with("Error(s) while linking") || contains(line, "is a kernel, so overriding noinline");
}

/// PoCL writes "error: file:1:2 <Spelling=other:3:4>: message", where the second place is that of a macro.
std::string with_place_first(std::string line) {
    const std::size_t spelling = line.find(" <Spelling=");
    if (const std::size_t end = line.find(">: ", spelling); end != std::string::npos) {
        line.erase(spelling, end + 1 - spelling);
    }
    for (const std::string_view severity : {"error: ", "warning: ", "note: "}) {
        if (!line.starts_with(severity)) {
            continue;
        }
        for (std::size_t end = line.find(": ", severity.size()); end != std::string::npos;
             end = line.find(": ", end + 1)) {
            const std::size_t before_number = line.find_last_not_of("0123456789", end - 1);
            if (before_number + 1 < end && line[before_number] == ':') {
                const std::string place = line.substr(severity.size(), end - severity.size());
                return place + ": " + std::string(severity) + line.substr(end + 2);
            }
        }
    }
    return line;
}

/// Drivers word the errors of their linkers and of their options as they please.
std::string with_severity(const std::string& line) {
    for (const char* start : {"Cannot find symbol ", "Invalid build option", "Error in processing command line"}) {
        if (line.starts_with(start)) {
            return "opencl: error: " + line;
        }
    }
    if (line.starts_with("error: ")) {
        return "opencl: " + line;
    }
    return line;
}

/// Sources are found through the folder ".", which then starts their names.
std::string without_leading_dot(std::string line) {
    while (line.starts_with("./")) {
        line.erase(0, 2);
    }
    return replace_all(line, "In file included from ./", "In file included from ");
}

} // namespace

std::string with_wrapper_places(std::string_view log, std::string_view wrapper, const Location& end) {
    constexpr std::string_view driver_name = "<kernel>:";
    const auto wrapper_lines = std::ranges::count(wrapper, '\n');
    std::string placed;
    for (std::string line : lines_of(log)) {
        const std::size_t place_end = line.find(": ");
        if (line.starts_with(driver_name) && place_end != std::string::npos) {
            const auto number = static_cast<std::ptrdiff_t>(leading_number(line.substr(driver_name.size())));
            std::string place = std::string(wrapper_name) + ":1:1";
            if (number >= wrapper_lines - 1) {
                place = end.str() + ":1";
            }
            line.replace(0, place_end, place);
        }
        placed += line + "\n";
    }
    return placed;
}

std::string tidy_build_log(std::string_view log) {
    std::string tidy;
    std::set<std::string> warnings;
    for (const std::string& line : lines_of(log)) {
        if (trim(line).empty() || is_log_noise(line)) {
            continue;
        }
        // PoCL runs the preprocessor twice, and reports its warnings both times.
        if (line.starts_with("warning: ") && !warnings.insert(line).second) {
            continue;
        }
        tidy += without_leading_dot(with_severity(with_place_first(line))) + "\n";
    }
    return tidy;
}

} // namespace kbuild::opencl
