// This is the name by which src/cache/bundle includes library_copies.hpp.
#pragma once

#include "resolve/library_copies.hpp"
