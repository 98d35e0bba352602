#include "factor.hpp"

#include <kbuild/export.hpp>

#ifndef OFFSET
#define OFFSET 1
#endif

int scaled(int x) { return factor * x + OFFSET; }
KBUILD_EXPORT(scaled)
