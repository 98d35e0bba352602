// The Backend interface. A back end stands for one kind of device: it finds devices, says which code runs on them,
// loads and launches that code, and lends checks memory and a timer. A Compiler builds the code.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// One row of the table of languages.
struct LanguageTraits {
    Language language = Language::cxx;
    std::string name{};  ///< The setting `compiler.NAME` names its compiler.
    std::string title{}; ///< For messages, such as "C++".
    Strings suffixes{};  ///< Each with its dot. The first is the usual one.
    /// Its sources may be part of a shared module. Otherwise they make a device module.
    bool has_host_code = false;
    std::string flags_variable{}; ///< The environment variable whose flags reach its host code.
    std::string cmake_name{};     ///< Empty where CMake does not know the language, and likewise for Meson.
    std::string meson_name{};
};

struct BackendTraits {
    std::string name{};  ///< It starts the names of its devices and of its settings.
    std::string title{}; ///< For messages, such as "CUDA".
    /// Only the host's back end has more than one.
    std::vector<LanguageTraits> languages{};

    /// The compiler to use when `compiler.NAME` is not set, or `worker_program` if the device's driver compiles.
    /// That Tool's `version` is the driver's, and its `facts` are the device's `environment`.
    /// If it is empty, compilers come from a toolkit: `compiler.NAME_root`, or the first of `search.NAME_roots`.
    std::string program{};
    /// Files, or folders written with a final slash, any one of which shows that a folder is a toolkit with headers.
    Strings toolkit_markers{};
    /// The environment variables that stand for its settings: pairs of a key and a variable, the preferred first.
    std::vector<std::pair<std::string, std::string>> setting_variables{};
    /// Settings that speak of GPUs, such as `target.gpus`, mean this back end's devices. Only one may say so.
    bool owns_gpu_settings = false;

    std::string driver_title{}; ///< What `doctor` calls its driver.
    /// For `doctor`: a source whose kernel `count` takes an array of `unsigned`, and stores each item's index there.
    std::optional<Source> probe{};
    /// The words that start the process in which checks run. A back end from outside names a program that calls
    /// `serve_check`. If there are none, its modules are built and not checked.
    Strings check_program{};
};

/// The devices that a build is for. If both lists are empty, any will do.
struct TargetRequest {
    std::vector<Device> devices{};   ///< Each must be able to run the code. If there are none, `listed` decides.
    std::vector<GpuTarget> listed{}; ///< What `target.gpus` names, if the back end owns that setting.
    Location listed_at{};
};

struct TargetChoice {
    std::vector<GpuTarget> targets{}; ///< The Compiler gets them as `Target::gpus`.
    std::string rejection{};          ///< Why this compiler cannot serve.
    std::string help{};
    Strings notes{}; ///< What the user should know of the choice.
};

/// A kernel that is ready to launch. It may be called from many threads.
class KBUILD_API LoadedKernel {
public:
    virtual ~LoadedKernel() = default;

    /// Queues the kernel. The arguments have been checked against its parameters, and the grid is not empty.
    virtual void launch(const Launch& shape, std::span<const Argument> arguments) const = 0;

    // These serve the functions of Kernel that have the same names. By default they throw.
    [[nodiscard]] virtual KernelResources resources(void* stream) const;
    [[nodiscard]] virtual int resident_blocks(unsigned threads, unsigned shared_bytes) const;
    [[nodiscard]] virtual void* raw(void* stream) const;
};

/// The code of one Artifact. It outlives the kernels that it gives.
class KBUILD_API LoadedCode {
public:
    virtual ~LoadedCode() = default;

    /// Gives the address of a host function or variable, or null. By default there is none.
    [[nodiscard]] virtual void* symbol(const std::string& name) const;
    /// `entry` is one of the `Report::kernels` of its build, and `name` is what the caller called it.
    /// By default these two throw.
    [[nodiscard]] virtual std::unique_ptr<const LoadedKernel> kernel(const KernelEntry& entry,
                                                                     const std::string& name) const;
    [[nodiscard]] virtual DeviceVariable variable(const std::string& name) const;
};

/// A device that was opened for a check. An address from `allocate` supports arithmetic, but need not be readable.
class KBUILD_API TestDevice {
public:
    virtual ~TestDevice() = default;

    /// The stream that the check's launches go to. It is null by default.
    [[nodiscard]] virtual void* stream() const;
    /// Gives memory that is aligned to 256 bytes.
    [[nodiscard]] virtual void* allocate(std::size_t bytes) = 0;
    virtual void release(void* address) noexcept = 0;
    /// One side is host memory, and the other comes from `allocate`. Like `fill`, it has finished when it returns.
    virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
    virtual void fill(void* to, unsigned char byte, std::size_t bytes) = 0;
    /// Pointers among the arguments come from `allocate`. By default the kernel gets them as they are.
    virtual void launch(const Kernel& kernel, const Launch& shape, std::span<const Argument> arguments);
    /// Waits for all queued work, and throws if any of it failed. By default there is nothing to wait for.
    virtual void finish();
    /// Gives the seconds that `work` takes, with all that it queues. By default the host's clock tells.
    [[nodiscard]] virtual double seconds_of(const std::function<void()>& work);
};

/// A Session calls its back ends from many threads. They report faults by throwing Error.
class KBUILD_API Backend {
public:
    virtual ~Backend() = default;

    /// Every Session asks for these, so it must not open a driver.
    [[nodiscard]] virtual const BackendTraits& traits() const = 0;

    /// Gives the same list each time. A machine without such a device is no fault: see `Devices::absence`.
    [[nodiscard]] virtual const Devices& devices() const = 0;
    /// Gives the device that runs a stream's work. A null stream means the calling thread's device, which by default
    /// is the first. Throws if there is none.
    [[nodiscard]] virtual const Device& device_of(void* stream) const;

    /// Says what `tool` should build for. By default that is the `arch` of the first device.
    [[nodiscard]] virtual TargetChoice choose_targets(const Tool& tool, const TargetRequest& request) const;
    /// Says why code from a bundle, which a compiler of that version built for `targets`, cannot serve the request.
    /// It is empty if the code can. By default the first device's `arch` must be among the targets.
    [[nodiscard]] virtual std::string incompatibility(const std::vector<GpuTarget>& targets,
                                                      const std::string& compiler_version,
                                                      const TargetRequest& request) const;
    /// Names the targets for users. By default each one's name is its `arch`.
    [[nodiscard]] virtual Strings names_of(const std::vector<GpuTarget>& targets) const;

    /// The result may outlive the Backend.
    [[nodiscard]] virtual std::shared_ptr<const LoadedCode> load(const Artifact& artifact) const = 0;
    /// Only the process that runs a check calls this. It gives null if another process has the device to itself.
    [[nodiscard]] virtual std::unique_ptr<TestDevice> open(const Device& device) const = 0;
};

/// Gives new back ends for the CPU, CUDA and OpenCL. None opens its driver until it must.
KBUILD_API std::vector<std::shared_ptr<const Backend>> bundled_backends();

/// Call this first in the `main` of a program that `BackendTraits::check_program` names. If kbuild started the program
/// to run a check, this runs it on one of `backends`, and ends the process. Otherwise it returns at once.
KBUILD_API void serve_check(int argc, char** argv, const std::vector<std::shared_ptr<const Backend>>& backends);

} // namespace kbuild
