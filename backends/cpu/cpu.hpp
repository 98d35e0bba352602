// The back end of the processor that kbuild runs on. Its modules are shared libraries.
#pragma once

#include <kbuild/backend.hpp>

namespace kbuild {

std::shared_ptr<const Backend> make_cpu_backend();

} // namespace kbuild
