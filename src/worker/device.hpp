// Memory and time on the device under test.
#pragma once

#include "backends/cuda/driver.hpp"

namespace kbuild {

/// Thrown where the GPU gives this process no context, as one in EXCLUSIVE_PROCESS mode does while it is in use.
struct GpuBusy : std::exception {};

class TestDevice {
public:
    /// Makes that GPU's primary context current. With no driver, it is the CPU.
    TestDevice(std::shared_ptr<const Driver> driver, int index);

    [[nodiscard]] void* stream() const { return stream_; }
    [[nodiscard]] void* allocate(std::size_t bytes) const;
    void release(void* address) const noexcept;
    /// These two have finished when they return.
    void copy(void* to, const void* from, std::size_t bytes) const;
    void fill(void* to, unsigned char byte, std::size_t bytes) const;
    void finish() const;

    /// The median time of one call, in seconds, when many are made back to back.
    [[nodiscard]] double time(const std::function<void()>& work) const;

private:
    std::shared_ptr<const Driver> driver_;
    void* stream_ = nullptr;
};

} // namespace kbuild
