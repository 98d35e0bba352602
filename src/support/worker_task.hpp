// The jobs that the worker executable can do.
#pragma once

#include "support/text.hpp"

#include <map>

namespace kbuild {

/// Takes the worker's whole command line, whose second word is the task's name, and returns its exit status.
using WorkerTask = int (*)(const Strings& argv);
using WorkerTasks = std::map<std::string, WorkerTask>;

/// These add the tasks of toolchains/ and of backends/. Only the worker links them.
void add_toolchain_tasks(WorkerTasks& tasks);
void add_backend_tasks(WorkerTasks& tasks);

} // namespace kbuild
