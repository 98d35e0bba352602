// The CUDA driver, opened at run time. Nothing here needs a toolkit's headers.
#pragma once

#include "platform/dynamic_library.hpp"

#include <kbuild/session.hpp>

#include <mutex>

namespace kbuild {

/// Gives a text that changes whenever the kernel's NVIDIA driver does.
std::string cuda_driver_release();

class Driver {
public:
    /// Opens and initialises it. A machine without one is no fault: see `Gpus::absence`.
    Driver();

    [[nodiscard]] const Gpus& gpus() const { return gpus_; }
    /// Throws if there is no GPU.
    [[nodiscard]] const Gpu& current_gpu() const;
    /// The GPU of a stream's context. For a default stream, that is the calling thread's.
    [[nodiscard]] const Gpu& gpu_of(void* stream) const;

    /// In its CUDA 12.0 form. Throws if it is absent.
    [[nodiscard]] void* address(const char* name) const;
    /// Returns the driver's status. The arguments' types must be exactly the function's.
    template <class... Arguments> int attempt(const char* name, Arguments... arguments) const {
        return reinterpret_cast<int (*)(Arguments...)>(address(name))(arguments...);
    }
    template <class... Arguments> void call(const char* name, Arguments... arguments) const {
        if (const int status = attempt(name, arguments...); status != 0) {
            fail(name, status);
        }
    }
    [[noreturn]] void fail(const std::string& action, int status) const;

private:
    [[nodiscard]] std::string start();
    [[nodiscard]] std::string describe(int status) const;

    DynamicLibrary library_;
    int (*find_)(const char*, void**, int, std::uint64_t, int*) = nullptr;
    Gpus gpus_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, void*, std::less<>> addresses_;
};

} // namespace kbuild
