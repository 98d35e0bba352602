#pragma once

#include "common/sandbox.hpp"

#include "platform/windows_text.hpp"

namespace kbuild::test {

/// A space and an accent.
inline const std::string odd_name = "caf\xC3\xA9 cr\xC3\xA8me";

/// Puts mock.cpp's program in the sandbox, under the name of the one that it is to play.
inline std::string place_mock(const Sandbox& box, const std::string& name) {
    std::string path = box.path(program_file(name));
    make_folders(parent_of(path));
    replace_file(path, read_file(program_file(parent_of(KBUILD_COMMAND) + "/tests/end_to_end/cross/kbuild-mock")),
                 true);
    return path;
}

} // namespace kbuild::test
