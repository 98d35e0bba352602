#include "verify/check_listener.hpp"

#include "verify/remote_builds.hpp"

namespace kbuild {
namespace {

/// A compiler may take long, but not for ever.
constexpr Time build_limit = 1200 * second;

/// Gives the end of what the worker wrote to standard error, with room for the whole of a sanitizer's report.
std::string last_words(const Output& output) {
    constexpr std::size_t most_lines = 120;
    const Strings lines = lines_of(output.err);
    if (lines.size() == 1) {
        return ": " + shorten(lines.front(), 1000);
    }
    std::string text;
    for (const std::string& line : std::span(lines).last(std::min(lines.size(), most_lines))) {
        text += "\n" + shorten(line, 1000);
    }
    return text;
}

} // namespace

CheckListener::CheckListener(const Session& session, std::string folder, Time case_limit)
    : session_(session), folder_(std::move(folder)), case_limit_(case_limit), deadline_(now() + build_limit) {}

void CheckListener::hear(std::string_view bytes) {
    pending_.append(bytes);
    while (const std::optional<Message> message = take_message(pending_)) {
        handle(*message);
        const bool building = message->type == Message::Type::building;
        deadline_ = now() + (building ? std::max(build_limit, case_limit_) : case_limit_);
    }
}

CheckOutcome CheckListener::conclude(const Output& output) {
    const std::string where = current_case_.empty() ? "outside any case" : "in this case";
    if (output.timed_out) {
        fail("it did not finish " + where + " within " + std::to_string(case_limit_ / second) + " s");
    } else if (output.signal != 0) {
        fail("it died of " + host::signal_name(output.signal) + " " + where + last_words(output));
    } else if (!finished_ || output.status != 0) {
        fail("it ended with status " + std::to_string(output.status) + " " + where + last_words(output));
    }
    return outcome_;
}

void CheckListener::end_case(const Message& message) {
    ++outcome_.cases;
    outcome_.error = std::max(outcome_.error, message.error);
    current_case_.clear();
}

void CheckListener::fail(const std::string& reason) { outcome_.fail(reason, current_case_); }

void CheckListener::handle(const Message& message) {
    switch (message.type) {
    case Message::Type::building:
        state_of(session_).events.tell({.text = message.text, .is_compile = message.is_compile});
        break;
    case Message::Type::note:
        state_of(session_).events.note(message.text);
        break;
    case Message::Type::loaded:
        if (!message.text.empty()) {
            append_new(outcome_.compilers, {message.text});
        }
        break;
    case Message::Type::reached_part:
        ++outcome_.parts;
        break;
    case Message::Type::began:
        current_case_ = message.text;
        break;
    case Message::Type::failed:
        fail(message.text);
        end_case(message);
        break;
    case Message::Type::passed:
        outcome_.compared_values = true;
        end_case(message);
        break;
    case Message::Type::passed_empty:
        end_case(message);
        break;
    case Message::Type::device_busy:
        outcome_.found_device_busy = true;
        break;
    case Message::Type::timed:
        outcome_.timings.push_back(message.timing);
        outcome_.timings.back().name = current_case_;
        break;
    case Message::Type::remote_build:
        serve_remote_build(session_, folder_, message);
        break;
    case Message::Type::built:
        state_of(session_).events.obtained(spec_in(message));
        break;
    case Message::Type::finished:
        finished_ = true;
    }
}

} // namespace kbuild
