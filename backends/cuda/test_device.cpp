// Memory and a stream on the GPU under test.
#include "backends/cuda/cuda.hpp"

namespace kbuild {
namespace {

class CudaTestDevice final : public TestDevice {
public:
    /// The GPU's context must be current.
    explicit CudaTestDevice(std::shared_ptr<const Driver> driver) : driver_(std::move(driver)) {
        constexpr unsigned non_blocking = 1;
        driver_->call("cuStreamCreate", &stream_, non_blocking);
    }

    [[nodiscard]] void* stream() const override { return stream_; }

    void* allocate(std::size_t bytes) override {
        void* address = nullptr;
        driver_->call("cuMemAlloc", &address, bytes);
        return address;
    }

    void release(void* address) noexcept override { driver_->attempt("cuMemFree", address); }

    void copy(void* to, const void* from, std::size_t bytes) override {
        driver_->call("cuMemcpyAsync", to, from, bytes, stream_);
        driver_->call("cuStreamSynchronize", stream_);
    }

    void fill(void* to, unsigned char byte, std::size_t bytes) override {
        driver_->call("cuMemsetD8Async", to, byte, bytes, stream_);
        driver_->call("cuStreamSynchronize", stream_);
    }

    void finish() override {
        if (const int status = driver_->attempt("cuCtxSynchronize"); status != 0) {
            driver_->fail("the kernel", status);
        }
    }

private:
    std::shared_ptr<const Driver> driver_;
    void* stream_ = nullptr;
};

} // namespace

std::unique_ptr<TestDevice> CudaBackend::open(const Device& device) const {
    constexpr int device_unavailable = 46; // From cuda.h.
    void* context = nullptr;
    const int status = driver()->attempt("cuDevicePrimaryCtxRetain", &context, device.index);
    if (status == device_unavailable) {
        return nullptr;
    }
    if (status != 0) {
        driver()->fail("cuDevicePrimaryCtxRetain", status);
    }
    driver()->call("cuCtxSetCurrent", context);
    return std::make_unique<CudaTestDevice>(driver());
}

} // namespace kbuild
