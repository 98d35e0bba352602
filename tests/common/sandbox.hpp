// A scratch folder with its own cache, home and environment, in which tests use kbuild as a user would.
#pragma once

#include "platform/files.hpp"

#include <kbuild/compiler.hpp>
#include <kbuild/kbuild.hpp>

#include <doctest/doctest.h>

namespace kbuild::test {

/// Counts the running test as skipped. Use NEED.
void skip(const std::string& reason);
#define NEED(condition, what)                                                                                          \
    if (!(condition)) {                                                                                                \
        ::kbuild::test::skip(std::string("it needs ") + (what));                                                       \
        return;                                                                                                        \
    }

/// Shows the text if it lacks the part.
#define CHECK_HAS(text, part) ::kbuild::test::check_has(text, part, true, __FILE__, __LINE__)
#define CHECK_LACKS(text, part) ::kbuild::test::check_has(text, part, false, __FILE__, __LINE__)
void check_has(const std::string& text, const std::string& part, bool expected, const char* file, int line);

/// On the real PATH. Empty if it is not there. This is for a program that has a substitute; for others use `which`.
std::string which_if_any(const std::string& program);

// Where one of the next three finds nothing, the running test counts as skipped. So a test may go on with the variants
// that it can run, and cannot shrink in silence.

/// On the real PATH. Empty if it is not there.
std::string which(const std::string& program);
/// The newest clang++. Empty if there is none.
std::string clang();
/// The root of a CUDA toolkit with nvcc and NVRTC. Empty if there is none.
std::string toolkit();

bool has_gpu();
/// A number from the environment, for tests that can be made longer.
long knob(const std::string& name, long otherwise);
/// The whole report of the Error that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

/// A source whose `value()` returns the expression.
std::string returning(const std::string& expression, const std::string& before = "");

class Sandbox {
public:
    /// `name` becomes the last part of the folder's path.
    explicit Sandbox(const std::string& name = "box");
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    /// Absolute. All other paths here are relative to the sandbox.
    [[nodiscard]] std::string path(const std::string& name = "") const;
    /// These make any folders on the way, and return the absolute path.
    std::string write(const std::string& name, const std::string& text) const;
    std::string script(const std::string& name, const std::string& body) const;
    [[nodiscard]] std::string read(const std::string& name) const;

    /// Runs a program from PATH, in the sandbox and with its environment.
    Output run(const Strings& argv) const;
    /// Runs a POSIX shell command, which must succeed. Returns what it printed.
    std::string shell(const std::string& command) const;
    /// Runs the kbuild command, with `settings`.
    Output kbuild(const Strings& arguments) const;

    /// Options with this sandbox's environment and `settings`. Their events go to `events`.
    [[nodiscard]] Options options() const;
    [[nodiscard]] Session session() const { return Session(options()); }
    /// A module in this folder.
    [[nodiscard]] Spec spec(const Strings& sources) const;
    /// Loads the module in a new Session, and calls its `value`.
    int value(const Spec& spec);
    /// How many events of that type, whose text holds `part`, have come since the last `value`.
    [[nodiscard]] std::size_t count(Event::Type type, const std::string& part = "") const;

    Environment environment;
    Strings settings;
    Artifact last; ///< Of the last `value`.

private:
    struct Events;
    std::string top_;
    std::string folder_;
    std::shared_ptr<Events> events_;
};

} // namespace kbuild::test
