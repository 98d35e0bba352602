// Changes to the whole process. Only the worker and the command may make them; the library never does.
#pragma once

#include "support/text.hpp"

#include <kbuild/session.hpp>

namespace kbuild::self {

/// The command line in UTF-8, from `main`'s arguments. It also readies the console to show UTF-8.
Strings begin(int count, char** words);

/// Makes an interrupt or a request to end cancel the work. A second one ends the process.
void cancel_on_interrupt(const Cancel& cancel);
/// If one came, ends the process by it, as a shell expects.
void end_if_interrupted();

/// Sends standard output to standard error, and returns a writer to the original, which nothing else can disturb.
std::function<void(std::string_view)> take_standard_output();
void change_folder(const std::string& folder);
/// Ends this process when its parent does, where the system can, and without a core file if it crashes.
void become_disposable();
/// Ends this process, and returns in a copy of it that has a low priority and no standard streams. It throws where the
/// system cannot do that. The process must have only one thread.
void continue_in_background();
/// Starts this program again with address randomisation off. Returns true if it is off already, false if it may not be.
bool fix_addresses(const Strings& argv);
bool errors_go_to_terminal();

} // namespace kbuild::self
