#pragma once

#include <kbuild/api.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace kbuild {

/// Where a value or a diagnostic came from: a place in a file, or just a name such as "--set".
struct Location {
    std::string file{};
    unsigned line = 0; ///< From 1; 0 when `file` is only a name.
    unsigned column = 0;
    unsigned width = 1;
    std::string text{}; ///< The source line, where it is known.

    /// "file:line:column", as far as those are known.
    [[nodiscard]] KBUILD_API std::string str() const;
};

enum class Fault {
    usage,     ///< A bad argument, profile, Library or module file.
    failure,   ///< A build, a load, a launch or a needed component failed.
    cancelled, ///< The caller asked to stop.
};

struct ErrorDetails {
    Fault fault = Fault::failure;
    std::string message{};
    std::string help{};
    Location location{};
    std::vector<std::string> notes{}; ///< Labelled lines, such as "tried: ...".
    std::string log{};                ///< The full log of a failed step.
    std::string first_tried{};        ///< If the notes start with what was tried, this is the first, without its label.
};

/// The one exception type. `what()` is the whole report, laid out for a terminal.
class KBUILD_API Error : public std::runtime_error {
public:
    explicit Error(ErrorDetails details);
    Error(Fault fault, std::string message, std::string help = {}, Location location = {});

    [[nodiscard]] const ErrorDetails& details() const noexcept { return details_; }
    [[nodiscard]] Fault fault() const noexcept { return details_.fault; }
    [[nodiscard]] const std::string& message() const noexcept { return details_.message; }
    [[nodiscard]] const std::string& help() const noexcept { return details_.help; }

private:
    ErrorDetails details_;
};

} // namespace kbuild
