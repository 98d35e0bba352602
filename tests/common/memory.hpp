// Measures the memory that the kbuild command takes.
#pragma once

#include "sandbox.hpp"

namespace kbuild::test {

#define NEED_GNU_TIME() NEED(Sandbox().run({"sh", "-c", "/usr/bin/time -f %M true"}).succeeded(), "GNU time")

/// The largest resident size of the command, or of a process that it started. What it printed is left in "said".
inline long long peak_megabytes(const Sandbox& box, const std::string& arguments) {
    box.shell("/usr/bin/time -f %M -o peak '" KBUILD_COMMAND "' " + arguments + " >said 2>&1 || true");
    return leading_number(lines_of(box.read("peak")).back()) / 1024;
}

} // namespace kbuild::test
