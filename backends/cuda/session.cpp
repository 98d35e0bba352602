// The parts of the public API that speak of CUDA alone.
#include "backends/cuda/cuda.hpp"
#include "session/state.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

const CudaBackend& cuda_of(const Session& session) {
    return dynamic_cast<const CudaBackend&>(state_of(session).registry.gpu_backend());
}

} // namespace

Gpus Session::gpus() const { return cuda_of(*this).driver()->gpus(); }

Gpu Session::current_gpu() const { return cuda_of(*this).driver()->current_gpu(); }

void* Session::driver_function(const std::string& name) const { return cuda_of(*this).driver()->address(name.c_str()); }

std::string describe_driver(const Session& session) {
    const std::string cuda = session.gpus().driver;
    if (cuda.empty()) {
        return "";
    }
    for (const std::string& word : split(cuda_driver_release(), " \n")) {
        if (is_digit(word.front()) && contains(word, ".")) {
            return word + ", CUDA " + cuda;
        }
    }
    return "CUDA " + cuda;
}

std::string gpu_address(const Session& session, int index) {
    for (const Device& device : cuda_of(session).devices().list) {
        if (device.index == index) {
            return device.address;
        }
    }
    return "";
}

} // namespace kbuild
