#include "toolchains/formats/driver_files.hpp"

#include "support/text.hpp"

namespace kbuild {

Strings driver_path_prefixes(const Environment& environment) {
    Strings prefixes{"/tmp/nvidia-",  "/run/nvidia",     "/var/run/nvidia", "/dev/shm/cuda",
                     "/dev/shm/nccl", "/dev/shm/nvidia", "/dev/shm/hsakmt", "/dev/shm/__KMP_REGISTERED_LIB_"};
    const auto add_under = [&](const std::string& variable, const std::string& rest) {
        const auto found = environment.find(variable);
        if (found != environment.end() && !found->second.empty()) {
            std::string folder = found->second;
            folder.erase(folder.find_last_not_of('/') + 1);
            prefixes.push_back(folder + rest);
        }
    };
    add_under("HOME", "/.nv/");
    for (const char* variable : {"CUDA_CACHE_PATH", "CUDA_MPS_PIPE_DIRECTORY", "POCL_CACHE_DIR", "NEO_CACHE_DIR",
                                 "MESA_SHADER_CACHE_DIR", "AMD_COMGR_CACHE_DIR"}) {
        add_under(variable, "/");
    }
    for (const std::string name : {"nvidia/", "pocl/", "neo_compiler_cache/", "mesa_shader_cache", "comgr/"}) {
        add_under("HOME", "/.cache/" + name);
        add_under("XDG_CACHE_HOME", "/" + name);
    }
    return prefixes;
}

} // namespace kbuild
