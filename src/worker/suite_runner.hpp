#pragma once

#include "verify/check_runner.hpp"

namespace kbuild {

std::unique_ptr<SuiteRunner> make_suite_runner();

} // namespace kbuild
