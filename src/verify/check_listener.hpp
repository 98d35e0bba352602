// Follows the messages of the process that runs a check, and turns them into a verdict.
#pragma once

#include "platform/files.hpp"
#include "verify/protocol.hpp"

namespace kbuild {

class CheckListener {
public:
    /// Answers to remote builds go in `folder`.
    CheckListener(const Session& session, std::string folder, Time case_limit, Verdict& verdict);

    /// Takes the process's standard output, in pieces as it comes.
    void hear(std::string_view bytes);
    /// Completes the verdict, once the process has ended.
    void conclude(const Output& output);

    /// Gives the time at which the process counts as hung. Each message moves it.
    [[nodiscard]] Time deadline() const { return deadline_; }
    [[nodiscard]] bool found_device_busy() const { return device_busy_; }

private:
    void handle(const Message& message);
    void end_case(const Message& message);
    void fail(const std::string& reason);

    const Session& session_;
    std::string folder_;
    Time case_limit_;
    Verdict& verdict_;
    Time deadline_;
    std::string pending_;
    std::string current_case_;
    Strings compilers_;
    std::size_t failures_ = 0;
    bool compared_values_ = false;
    bool device_busy_ = false;
    bool finished_ = false;
};

} // namespace kbuild
