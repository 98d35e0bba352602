// A sandbox in which the command and the library are found as an installed copy's are.
#pragma once

#include "common/sandbox.hpp"

namespace kbuild::test {

inline std::string source_path(const std::string& name) { return path_in(KBUILD_SOURCE_ROOT, name); }
inline std::string example_program(const std::string& name) {
    return parent_of(KBUILD_COMMAND) + "/tests/end_to_end/example-" + name;
}

class UserBox : public Sandbox {
public:
    UserBox() {
        make_folders(path("bin"));
        make_link(path("bin/kbuild"), KBUILD_COMMAND);
        environment["PATH"] = path("bin") + ":" + environment["PATH"];
        environment["PKG_CONFIG_PATH"] = parent_of(example_program(""));
        // Open MPI stays on this machine, and runs in containers. From version 5, its launcher reads PRTE_MCA_*.
        environment.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                            {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                            {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                            {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                            {"OMPI_MCA_plm", "isolated"},
                            {"OMPI_MCA_oob_tcp_if_include", "lo"}});
    }

    [[nodiscard]] bool has_library(const std::string& name) const { return kbuild({"flags", name}).succeeded(); }

    /// Prints a Python expression of `d`, the JSON document in `text`.
    [[nodiscard]] std::string query(const std::string& text, const std::string& expression) const {
        write("document.json", text);
        return std::string(trim(
            shell("python3 -c " +
                  to_shell(Strings{"import json; d = json.load(open('document.json')); print(" + expression + ")"}))));
    }
};

} // namespace kbuild::test
