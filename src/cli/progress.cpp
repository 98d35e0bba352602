#include "cli/progress.hpp"

#include "cli/terminal.hpp"

#include <cstdio>

namespace kbuild::cli {
namespace {

constexpr std::size_t progress_width = 76;
constexpr std::chrono::seconds terminal_period(1);
constexpr std::chrono::seconds log_period(10);

} // namespace

Progress::~Progress() {
    {
        const std::lock_guard guard(writing_);
        is_ending_ = true;
        clear();
    }
    ending_.notify_all();
    if (ticker_.joinable()) {
        ticker_.join();
    }
}

void Progress::see(const Event& event) {
    if (event.type == Event::Type::step_ended) {
        if (const auto step = std::ranges::find(running_, event.text, &Running::action); step != running_.end()) {
            running_.erase(step);
        }
        if (!running_.empty()) {
            draw(describe_running());
        }
    } else if (event.type == Event::Type::progress && event.is_step) {
        running_.push_back({event.text, Clock::now()});
        draw(describe_running());
        if (!ticker_.joinable()) {
            ticker_ = std::thread([this] { tick(); });
        }
    } else if (event.type == Event::Type::progress) {
        draw(event.text);
    }
}

void Progress::clear() {
    if (std::exchange(is_drawn_, false)) {
        std::fputs(erase_line, stderr);
    }
}

void Progress::draw(const std::string& text) {
    if (self::errors_go_to_terminal()) {
        std::fprintf(stderr, "%s%s", erase_line, shorten(text, progress_width).c_str());
        is_drawn_ = true;
    }
}

/// The newest step says the most, since a compile's passes begin after it. The time is that of the oldest.
std::string Progress::describe_running() const {
    std::string text;
    const auto waited = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - running_.front().start);
    if (waited >= terminal_period) {
        text = "[" + std::to_string(waited.count()) + " s] ";
    }
    text += running_.back().action;
    if (running_.size() > 1) {
        text += ", and " + std::to_string(running_.size() - 1) + " more";
    }
    return text;
}

void Progress::tick() {
    const bool is_terminal = self::errors_go_to_terminal();
    std::unique_lock lock(writing_);
    while (!ending_.wait_for(lock, is_terminal ? terminal_period : log_period, [this] { return is_ending_; })) {
        if (running_.empty()) {
            continue;
        }
        if (is_terminal) {
            draw(describe_running());
        } else if (Clock::now() - running_.front().start >= log_period / 2) {
            std::fprintf(stderr, "%s\n", describe_running().c_str());
        }
    }
}

} // namespace kbuild::cli
