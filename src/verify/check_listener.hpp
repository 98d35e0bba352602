// Follows the messages of the process that runs a check, and turns them into an outcome.
#pragma once

#include "platform/files.hpp"
#include "verify/check_outcome.hpp"
#include "verify/protocol.hpp"

namespace kbuild {

class CheckListener {
public:
    /// Answers to remote builds go in `folder`.
    CheckListener(const Session& session, std::string folder, Time case_limit);

    /// Takes the process's standard output, in pieces as it comes.
    void hear(std::string_view bytes);
    /// Gives the outcome, once the process has ended.
    CheckOutcome conclude(const Output& output);

    /// Gives the time at which the process counts as hung. Each message moves it.
    [[nodiscard]] Time deadline() const { return deadline_; }

private:
    void handle(const Message& message);
    void end_case(const Message& message);
    void fail(const std::string& reason);

    const Session& session_;
    std::string folder_;
    Time case_limit_;
    Time deadline_;
    std::string pending_;
    std::string current_case_;
    CheckOutcome outcome_;
    bool finished_ = false;
};

} // namespace kbuild
