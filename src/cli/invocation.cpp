// The only user of Boost.Program_options.
#include "cli/invocation.hpp"

#include "cli/render.hpp"
#include "cli/terminal.hpp"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>

#include <array>
#include <charconv>
#include <cstdio>

namespace kbuild::cli {

namespace po = boost::program_options;

namespace {

constexpr std::uint64_t most_jobs = 1024;

/// Gives "  -o, --output FILE", with the long names of all options in one column.
std::string usage_of(const Option& option) {
    std::string usage = "      ";
    if (!option.short_name().empty()) {
        usage = "  -" + option.short_name() + ", ";
    }
    usage += "--" + option.long_name();
    if (option.value != nullptr) {
        usage += " " + std::string(option.value);
    }
    return usage;
}

} // namespace

std::string Option::long_name() const { return split(name, ",").front(); }

std::string Option::short_name() const {
    const Words names = split(name, ",");
    if (names.size() < 2) {
        return "";
    }
    return names.back();
}

std::vector<Option> own_options(const Verb& verb) {
    std::vector<Option> options = verb.options;
    for (Option& option : options) {
        if (option.make_value != nullptr) {
            option.value = option.make_value();
        }
    }
    return options;
}

std::vector<Option> options_of(const Verb& verb) {
    std::vector<Option> options = own_options(verb);
    std::ranges::copy(common_options(), std::back_inserter(options));
    return options;
}

std::vector<Option> common_options() {
    return {{"profile", "FILE|NAME", "the profile to use"},
            {"set", "KEY=VALUE", "override one setting of the profile"},
            {"json", nullptr, "print the result, or the error, as JSON"},
            {"jobs,j", "N", "run at most N compilers at once"},
            {"verbose,v", nullptr, "show commands and detail"},
            {"quiet,q", nullptr, "show only results and errors"},
            {"help,h", nullptr, "show this text"}};
}

std::string help_of(const Verb& verb) {
    Table table;
    for (const Option& option : options_of(verb)) {
        table.push_back({usage_of(option), option.help});
    }
    return "usage: kbuild " + std::string(verb.name) + " " + verb.operands + " [OPTION...]\n\n" + verb.summary +
           "\n\n" + aligned(table);
}

int complain(const Error& error) {
    std::fprintf(stderr, "%s%s\n", self::errors_go_to_terminal() ? erase_line : "", error.what());
    return error.fault() == Fault::usage ? 2 : 1;
}

Invocation::Invocation(const Verb& verb, const Words& arguments) : verb_(verb) {
    po::options_description described;
    Words names;
    for (const Option& option : options_of(verb)) {
        names.push_back("--" + option.long_name());
        if (option.value == nullptr) {
            described.add_options()(option.name, "");
        } else {
            described.add_options()(option.name, new po::untyped_value(), "");
        }
    }
    try {
        const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        for (const po::option& option :
             po::command_line_parser(arguments).options(described).style(style).run().options) {
            if (option.position_key >= 0) {
                append(values_["operand"], option.value);
            } else {
                append(values_[option.string_key], option.value);
            }
        }
    } catch (const po::unknown_option& error) {
        const std::string name = error.get_option_name();
        throw Error(Fault::usage, "kbuild " + std::string(verb.name) + " has no option " + name,
                    suggest(name.substr(0, name.find('=')), names));
    } catch (const po::error& error) {
        throw Error(Fault::usage, error.what(), "see kbuild " + std::string(verb.name) + " --help");
    }
}

Words Invocation::all(const std::string& name) const {
    if (!has(name)) {
        return {};
    }
    return values_.at(name);
}

std::string Invocation::text(const std::string& name) const {
    if (!has(name)) {
        return "";
    }
    return values_.at(name).back();
}

std::uint64_t Invocation::number(const std::string& name, std::uint64_t otherwise, std::uint64_t least) const {
    if (!has(name)) {
        return otherwise;
    }
    const std::string given = text(name);
    std::uint64_t value = 0;
    const auto [end, problem] = std::from_chars(given.data(), given.data() + given.size(), value);
    if (problem != std::errc() || end != given.data() + given.size() || value < least) {
        throw Error(Fault::usage,
                    "--" + name + " takes a whole number from " + std::to_string(least) + ", not " + in_quotes(given));
    }
    return value;
}

std::string Invocation::action(const Words& choices) const {
    const Words given = operands();
    const std::string command = "kbuild " + std::string(verb_.name);
    if (given.empty()) {
        throw Error(Fault::usage, command + " needs an action", "the choices are " + join(choices, ", "));
    }
    if (!kbuild::has(choices, given.front())) {
        throw Error(Fault::usage, command + " has no action " + in_quotes(given.front()),
                    suggest(given.front(), choices));
    }
    return given.front();
}

const Session& Invocation::session() {
    if (!session_) {
        Options options{.profile = text("profile"),
                        .settings = all("set"),
                        .jobs = static_cast<unsigned>(std::min(number("jobs", 0, 1), most_jobs)),
                        .no_compile = has("no-compile"),
                        .on_event = [this](const Event& event) { show(event); },
                        .cancel = cancel_};
        self::cancel_on_interrupt(cancel_);
        session_.emplace(std::move(options));
    }
    return *session_;
}

void Invocation::show(const Event& event) {
    const std::lock_guard guard(writing_);
    compiled_ = compiled_ || event.is_compile;
    if (event.type == Event::Type::note) {
        say("note: " + event.text);
    } else if (has("verbose") && event.type == Event::Type::command) {
        say("+ " + event.text);
    } else if (has("verbose") && event.type == Event::Type::progress) {
        say(event.text);
    } else if (!has("quiet")) {
        progress_.see(event);
    }
}

void Invocation::say(const std::string& text) {
    const std::lock_guard guard(writing_);
    if (!has("quiet") && !text.empty()) {
        progress_.clear();
        std::fprintf(stderr, text.ends_with('\n') ? "%s" : "%s\n", text.c_str());
    }
}

bool Invocation::sends_file_to_standard_output() const {
    return std::ranges::any_of(std::array{"output", "junit", "html"},
                               [&](const char* option) { return has(option) && is_standard_output(text(option)); });
}

void Invocation::print_result(std::string_view as_text, std::string_view as_json) { print(json() ? as_json : as_text); }

void Invocation::print(std::string_view text) {
    const std::lock_guard guard(writing_);
    if (sends_file_to_standard_output()) {
        say(std::string(text));
        return;
    }
    progress_.clear();
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw Error(Fault::failure, "cannot write to standard output");
    }
}

} // namespace kbuild::cli
