#include "backends/opencl/opencl.hpp"
#include "support/worker_task.hpp"

namespace kbuild {

void add_backend_tasks(WorkerTasks& tasks) { tasks["opencl"] = run_opencl; }

} // namespace kbuild
