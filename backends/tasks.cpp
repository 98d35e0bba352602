#include "support/worker_task.hpp"

namespace kbuild {

void add_backend_tasks(WorkerTasks& /*tasks*/) {}

} // namespace kbuild
