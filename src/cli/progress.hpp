// Shows on standard error what a build is doing.
#pragma once

#include <kbuild/session.hpp>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace kbuild::cli {

/// A terminal gets one line that is written again and again. Anything else gets a line now and then during a long step.
class Progress {
public:
    /// All writers to standard error hold `writing`.
    explicit Progress(std::recursive_mutex& writing) : writing_(writing) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    // The caller of these two holds that lock.
    void see(const Event& event);
    /// Erases the line, so that other text can be written.
    void clear();

private:
    using Clock = std::chrono::steady_clock;
    struct Running {
        std::string action;
        Clock::time_point start;
    };

    void tick();
    void draw(const std::string& text);
    [[nodiscard]] std::string describe_running() const;

    std::recursive_mutex& writing_;
    std::vector<Running> running_;
    bool is_drawn_ = false;
    bool is_ending_ = false;
    std::condition_variable_any ending_;
    std::thread ticker_;
};

/// Has a terminal go to the start of the line and erase it.
inline constexpr const char* erase_line = "\r\033[K";

} // namespace kbuild::cli
