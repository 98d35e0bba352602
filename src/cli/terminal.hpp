// The little that the command needs of the system and of text beyond the public API.
#pragma once

#include "platform/files.hpp"
#include "platform/output_file.hpp"
#include "platform/self.hpp"
#include "platform/stream.hpp"
#include "support/text.hpp"
