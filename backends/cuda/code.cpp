// Loading device modules, and launching their kernels.
#include "backends/cuda/cuda.hpp"
#include "platform/files.hpp"

#include <array>
#include <atomic>

namespace kbuild {
namespace {

// From cuda.h.
enum class FunctionAttribute {
    max_threads = 0,
    static_shared = 1,
    local_bytes = 3,
    registers = 4,
    ptx_version = 5,
    max_dynamic_shared = 8
};
struct LaunchAttribute {
    int id = 6; // Programmatic stream serialisation.
    int padding = 0;
    alignas(8) std::array<int, 16> value{1};
};
struct LaunchConfiguration {
    Dim3 grid;
    Dim3 block;
    unsigned shared_bytes;
    void* stream;
    const LaunchAttribute* attributes;
    unsigned attribute_count;
};

/// A kernel may use this much shared memory without asking.
constexpr int usual_shared_bytes = 48 * 1024;
/// Code for an earlier architecture cannot wait for the kernel before it, whatever GPU runs it.
constexpr int first_overlapping_ptx = 90;

std::string text_of(Dim3 size) {
    return std::to_string(size.x) + "x" + std::to_string(size.y) + "x" + std::to_string(size.z);
}

class CudaKernel final : public LoadedKernel {
public:
    /// `handle` is a CUkernel.
    CudaKernel(const Driver& driver, void* handle, std::string name)
        : driver_(driver), handle_(handle), name_(std::move(name)),
          launch_(reinterpret_cast<LaunchFunction>(driver.address("cuLaunchKernelEx"))),
          gpus_(driver.gpus().devices.size()) {
        // Asking now loads the code, so that a fault in it is reported here and the first launch is quick.
        facts_on(driver.current_gpu());
    }

    void launch(const Launch& shape, std::span<const Argument> arguments) const override {
        // A launch allocates nothing, unless it has more arguments than this.
        std::array<const void*, 64> few;
        std::vector<const void*> many;
        const void** values = few.data();
        if (arguments.size() > few.size()) {
            many.resize(arguments.size());
            values = many.data();
        }
        std::ranges::transform(arguments, values, &Argument::value);

        const LaunchAttribute overlap;
        LaunchConfiguration configuration{.grid = shape.grid,
                                          .block = shape.block,
                                          .shared_bytes = shape.shared_bytes,
                                          .stream = shape.stream,
                                          .attributes = &overlap,
                                          .attribute_count = 0};
        if (shape.shared_bytes > 0 || shape.overlap_previous) {
            const Gpu& gpu = gpu_for(shape.stream);
            allow_shared(shape.shared_bytes, gpu);
            if (shape.overlap_previous && facts_on(gpu).can_overlap) {
                configuration.attribute_count = 1;
            }
        }
        if (const int status = launch_(&configuration, handle_, values, nullptr); status != 0) {
            driver_.fail("launching " + in_quotes(name_) + " on a grid of " + text_of(shape.grid) + " with blocks of " +
                             text_of(shape.block),
                         status);
        }
    }

    [[nodiscard]] KernelResources resources(void* stream) const override {
        const Gpu& gpu = driver_.gpu_of(stream);
        return {.registers = attribute(FunctionAttribute::registers, gpu),
                .spill_bytes = attribute(FunctionAttribute::local_bytes, gpu),
                .static_shared_bytes = attribute(FunctionAttribute::static_shared, gpu),
                .max_threads = attribute(FunctionAttribute::max_threads, gpu)};
    }

    [[nodiscard]] int resident_blocks(unsigned threads, unsigned shared_bytes) const override {
        allow_shared(shared_bytes, driver_.current_gpu());
        int blocks = 0;
        driver_.call("cuOccupancyMaxActiveBlocksPerMultiprocessor", &blocks, raw(nullptr), static_cast<int>(threads),
                     std::size_t{shared_bytes});
        return blocks;
    }

    /// The driver gives the function of the current context, whatever the stream.
    [[nodiscard]] void* raw(void* /*stream*/) const override {
        void* function = nullptr;
        driver_.call("cuKernelGetFunction", &function, handle_);
        return function;
    }

private:
    using LaunchFunction = int (*)(const LaunchConfiguration*, void*, const void* const*, void**);

    /// What is known of the kernel on one GPU. Threads that race to fill it in find the same values.
    struct GpuFacts {
        std::atomic<bool> known = false;
        std::atomic<int> static_shared_bytes = 0;
        std::atomic<bool> can_overlap = false;
        std::atomic<bool> may_use_all_shared = false;
    };

    [[nodiscard]] int attribute(FunctionAttribute which, const Gpu& gpu) const {
        int value = 0;
        driver_.call("cuKernelGetAttribute", &value, static_cast<int>(which), handle_, gpu.index);
        return value;
    }

    GpuFacts& facts_on(const Gpu& gpu) const {
        GpuFacts& facts = gpus_.at(static_cast<std::size_t>(gpu.index));
        if (!facts.known) {
            facts.static_shared_bytes = attribute(FunctionAttribute::static_shared, gpu);
            facts.can_overlap = attribute(FunctionAttribute::ptx_version, gpu) >= first_overlapping_ptx;
            facts.known = true;
        }
        return facts;
    }

    /// Gives the GPU that a launch in this stream runs on. With only one, the driver need not be asked.
    [[nodiscard]] const Gpu& gpu_for(void* stream) const {
        const std::vector<Gpu>& devices = driver_.gpus().devices;
        if (devices.size() == 1) {
            return devices.front();
        }
        return driver_.gpu_of(stream);
    }

    void allow_shared(unsigned bytes, const Gpu& gpu) const {
        GpuFacts& facts = facts_on(gpu);
        if (std::int64_t{bytes} + facts.static_shared_bytes <= usual_shared_bytes) {
            return;
        }
        const int most = gpu.max_shared_bytes - facts.static_shared_bytes;
        if (std::int64_t{bytes} > most) {
            throw Error(Fault::usage, "kernel " + in_quotes(name_) + " asks for " + std::to_string(bytes) +
                                          " bytes of shared memory, and the " + gpu.name + " offers it " +
                                          std::to_string(most));
        }
        if (!facts.may_use_all_shared) {
            driver_.call("cuKernelSetAttribute", static_cast<int>(FunctionAttribute::max_dynamic_shared), most, handle_,
                         gpu.index);
            facts.may_use_all_shared = true;
        }
    }

    const Driver& driver_;
    void* handle_;
    std::string name_;
    LaunchFunction launch_;
    mutable std::vector<GpuFacts> gpus_;
};

/// The driver loads the code into each context as that first uses it.
class CudaCode final : public LoadedCode {
public:
    CudaCode(std::shared_ptr<const Driver> driver, const Artifact& artifact)
        : driver_(std::move(driver)), unload_(reinterpret_cast<int (*)(void*)>(driver_->address("cuLibraryUnload"))) {
        const std::string bytes = read_file(artifact.path.string());
        void* none = nullptr;
        const int status =
            driver_->attempt("cuLibraryLoadData", &library_, bytes.c_str(), none, none, 0U, none, none, 0U);
        if (status != 0) {
            driver_->fail("loading module " + in_quotes(artifact.name), status);
        }
    }
    CudaCode(const CudaCode&) = delete;
    CudaCode& operator=(const CudaCode&) = delete;
    ~CudaCode() override { unload_(library_); }

    [[nodiscard]] std::unique_ptr<const LoadedKernel> kernel(const KernelEntry& entry,
                                                             const std::string& name) const override {
        void* handle = nullptr;
        if (const int status = driver_->attempt("cuLibraryGetKernel", &handle, library_, entry.symbol.c_str());
            status != 0) {
            driver_->fail("finding kernel " + in_quotes(name), status);
        }
        return std::make_unique<const CudaKernel>(*driver_, handle, name);
    }

    [[nodiscard]] DeviceVariable variable(const std::string& name) const override {
        DeviceVariable found;
        if (const int status =
                driver_->attempt("cuLibraryGetGlobal", &found.address, &found.size, library_, name.c_str());
            status != 0) {
            driver_->fail("finding variable " + in_quotes(name), status);
        }
        return found;
    }

private:
    std::shared_ptr<const Driver> driver_;
    int (*unload_)(void*);
    void* library_ = nullptr; ///< A CUlibrary.
};

} // namespace

std::shared_ptr<const LoadedCode> CudaBackend::load(const Artifact& artifact) const {
    return std::make_shared<const CudaCode>(driver(), artifact);
}

} // namespace kbuild
