#include "toolchains/formats/profile_template.hpp"

#include "platform/host.hpp"

namespace kbuild {
namespace {

std::string compiler_table(const MachineDescription& machine) {
    std::string text = "[compiler]\n";
    for (const MachineDescription::Choice& compiler : machine.host_compilers) {
        if (!compiler.is_chosen) {
            text += "# ";
        }
        text += "cxx = " + compiler.value + "  # " + compiler.label + "\n";
    }
    if (machine.toolkit.is_chosen) {
        text += "cuda_root = " + machine.toolkit.value + "  # " + machine.toolkit.label + "\n";
    } else {
        text += "# cuda_root = \"/usr/local/cuda\"  # none was found\n";
    }
    return text + "# device = \"auto\"  # what builds device modules: \"nvrtc\" or \"nvcc\"\n";
}

std::string target_table(const MachineDescription& machine) {
    const std::string gpus = machine.gpus.empty() ? "\"sm_90\"" : join(machine.gpus, ", ");
    return "[target]\n"
           "# cpu = \"native\"  # or \"x86-64-v3\", to run on older machines too\n"
           "# gpus = [" +
           gpus + "]  # for `kbuild build`; default: the devices present\n";
}

std::string library_table(const MachineDescription& machine) {
    std::string text = "[library.blas]\n";
    if (machine.provider.empty()) {
        text += "# provider = \"openblas\"  # none was found\n";
    } else {
        text += "provider = " + machine.provider + "  # a choice made here never falls back\n";
    }
    return text + "# root = \"/opt/openblas\"\n";
}

} // namespace

std::string profile_text(const MachineDescription& machine) {
    const std::string heading =
        "# kbuild's profile of " + host::name() +
        ". Every key is optional: remove one to let kbuild choose.\n"
        "# `kbuild profile show` lists the settings in force, and `kbuild doctor` tries them.\n";
    return join({heading, "extends = " + in_quotes(host::os()) + "\n", compiler_table(machine), target_table(machine),
                 "[flags]  # raw flags, by dialect\n# gnu = [\"-fno-math-errno\"]\n", library_table(machine),
                 "[cache]\n# dir = \"~/.cache/kbuild\"\n# max_size = " + machine.cache_size + "\n"},
                "\n");
}

} // namespace kbuild
