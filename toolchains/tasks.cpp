#include "support/worker_task.hpp"
#include "toolchains/msvc/msvc.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

void add_toolchain_tasks(WorkerTasks& tasks) {
    tasks["msvc"] = run_msvc_task;
    tasks["nvrtc"] = run_nvrtc;
}

} // namespace kbuild
