// One run of the command: its parsed arguments, its Session and its output.
#pragma once

#include "cli/progress.hpp"

#include <mutex>
#include <string_view>

namespace kbuild::cli {

using Words = std::vector<std::string>;

struct Option {
    const char* name;  ///< "output,o" gives --output and -o.
    const char* value; ///< What its value is called, or null for a switch.
    const char* help;
    /// This gives `value` where working it out would slow down the other verbs. `own_options` calls it.
    const char* (*make_value)() = nullptr;

    /// These give the names without their dashes. The short one is empty if there is none.
    [[nodiscard]] std::string long_name() const;
    [[nodiscard]] std::string short_name() const;
};

class Invocation;

struct Verb {
    const char* name;
    const char* operands;
    const char* summary;
    std::vector<Option> options;
    int (*run)(Invocation&);
};

Verb build_verb();
Verb verify_verb();
Verb bench_verb();
Verb flags_verb();
Verb doctor_verb();
Verb profile_verb();
Verb cache_verb();
Verb report_verb();
Verb generate_verb();
std::vector<Verb> verbs();

/// Gives the verb's options without the common ones, each with its `value` filled in.
std::vector<Option> own_options(const Verb& verb);
/// The options that every verb takes.
std::vector<Option> common_options();
/// The verb's own options, followed by the common ones.
std::vector<Option> options_of(const Verb& verb);

class Invocation {
public:
    /// Throws on bad usage.
    Invocation(const Verb& verb, const Words& arguments);

    [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
    /// Every value that the option was given, in order.
    [[nodiscard]] Words all(const std::string& name) const;
    /// The last value that the option was given, or an empty string.
    [[nodiscard]] std::string text(const std::string& name) const;
    /// Gives `otherwise` if the option is absent. Throws unless its value is a whole number of at least `least`.
    [[nodiscard]] std::uint64_t number(const std::string& name, std::uint64_t otherwise, std::uint64_t least) const;
    [[nodiscard]] Words operands() const { return all("operand"); }
    /// The first operand, which must be one of these.
    [[nodiscard]] std::string action(const Words& choices) const;

    [[nodiscard]] bool json() const { return has("json"); }
    /// The Session is made on first use.
    const Session& session();
    [[nodiscard]] const Cancel& cancel() const { return cancel_; }
    /// Whether that Session has had to compile anything, or to wait while another machine did.
    [[nodiscard]] bool compiled() const { return compiled_; }

    /// A line for standard error, unless -q was given.
    void say(const std::string& text);
    /// Results, for standard output. Where an option sends a file there, they go to standard error instead.
    void print(std::string_view text);
    /// Prints `as_json` if --json was given, and `as_text` otherwise.
    void print_result(std::string_view as_text, std::string_view as_json);

private:
    void show(const Event& event);
    [[nodiscard]] bool sends_file_to_standard_output() const;

    const Verb& verb_;
    std::map<std::string, Words> values_;
    Cancel cancel_;
    std::recursive_mutex writing_;
    Progress progress_{writing_};
    std::optional<Session> session_;
    bool compiled_ = false;
};

std::string help_of(const Verb& verb);
/// Shows the error on standard error, and returns the exit status for it.
int complain(const Error& error);

} // namespace kbuild::cli
