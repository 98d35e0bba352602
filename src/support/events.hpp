// What a Session tells the program that embeds it.
#pragma once

#include <kbuild/session.hpp>

#include <mutex>
#include <set>

namespace kbuild {

/// Passes events to the callbacks of Options, one at a time.
class Events {
public:
    explicit Events(const Options& options) : options_(options) {}

    /// A note is given only once.
    void tell(const Event& event) const {
        if (!options_.on_event) {
            return;
        }
        const std::lock_guard guard(mutex_);
        if (event.type != Event::Type::note || notes_.insert(event.text).second) {
            options_.on_event(event);
        }
    }
    void tell(Event::Type type, const std::string& text) const { tell({.type = type, .text = text}); }
    void note(const std::string& text) const { tell(Event::Type::note, text); }
    void progress(const std::string& text) const { tell(Event::Type::progress, text); }
    /// Reports a compile, or a wait for a build elsewhere.
    void compile_progress(const std::string& text) const { tell({.text = text, .is_compile = true}); }

    /// Reports a module that was built or found.
    void obtained(const Spec& spec) const {
        if (options_.on_module) {
            const std::lock_guard guard(mutex_);
            options_.on_module(spec);
        }
    }

private:
    const Options& options_;
    mutable std::mutex mutex_;
    mutable std::set<std::string> notes_;
};

} // namespace kbuild
