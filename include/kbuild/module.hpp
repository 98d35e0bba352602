#pragma once

#include <kbuild/device.hpp>
#include <kbuild/export.hpp>
#include <kbuild/launch.hpp>
#include <kbuild/spec.hpp>

#include <array>
#include <memory>
#include <span>

namespace kbuild {

/// A compile, a pass within one, or a link.
struct StepTime {
    std::string action{}; ///< Such as "compiling axpy.cpp".
    double start = 0;     ///< In seconds from the start of the request.
    double seconds = 0;   ///< It includes any wait for a free job.
    std::string note{};   ///< Such as why a precompiled header was or was not used.
};

/// A built module in the cache.
struct Artifact {
    std::string name{};
    Kind kind = Kind::shared;
    std::filesystem::path path{};
    std::string digest{};               ///< Of the file's bytes.
    std::string compiler{};             ///< Such as "gcc 12.2.0".
    bool cached = false;                ///< Nothing was compiled or linked.
    std::vector<std::string> reasons{}; ///< Why it was built, when it was.
    std::string warnings{};             ///< What the compilers said, on a hit too.
    std::string backend = host_backend; ///< The back end that loads it.
    std::vector<StepTime> steps{};      ///< Those that had to run, in the order in which they began.
};

template <class Signature> class Function;

/// A host function. It keeps its module loaded.
template <class Result, class... Arguments> class Function<Result(Arguments...)> {
public:
    using Pointer = Result (*)(Arguments...);

    Function() = default;
    Function(std::shared_ptr<const void> owner, void* address)
        : owner_(std::move(owner)), pointer_(reinterpret_cast<Pointer>(address)) {}

    Result operator()(Arguments... arguments) const { return pointer_(std::forward<Arguments>(arguments)...); }
    [[nodiscard]] Pointer get() const noexcept { return pointer_; }
    explicit operator bool() const noexcept { return pointer_ != nullptr; }

private:
    std::shared_ptr<const void> owner_;
    Pointer pointer_ = nullptr;
};

struct KernelResources {
    int registers = 0;   ///< For each thread.
    int spill_bytes = 0; ///< Local memory for each thread.
    int static_shared_bytes = 0;
    int max_threads = 0; ///< The largest block that it can run in.
};

/// A kernel of a device module. It keeps its module loaded, and runs in the caller's context.
class KBUILD_API Kernel {
public:
    struct State;

    Kernel() = default;
    explicit Kernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    /// Queues the kernel and returns. Throws if the arguments differ from its parameters. An empty grid does nothing.
    template <class... Arguments> void launch(const Launch& shape, const Arguments&... arguments) const {
        const std::array<Argument, sizeof...(Arguments)> described{Argument::of(arguments)...};
        launch_with(shape, described);
    }
    void launch_with(const Launch& shape, std::span<const Argument> arguments) const;

    /// OpenCL needs the `stream`, a queue, to know the context. CUDA does not.
    [[nodiscard]] KernelResources resources(void* stream = nullptr) const;
    /// How many such blocks one multiprocessor holds at once.
    [[nodiscard]] int resident_blocks(unsigned threads, unsigned shared_bytes = 0) const;
    /// The CUfunction in the current context, or the cl_kernel in the context of the queue `stream`.
    [[nodiscard]] void* raw(void* stream = nullptr) const;
    explicit operator bool() const noexcept { return state_ != nullptr; }

private:
    std::shared_ptr<const State> state_;
};

/// A `__constant__` or `__device__` variable in the current context.
struct DeviceVariable {
    void* address = nullptr;
    std::size_t size = 0;
};

/// Loaded code. Copies share it; it is unloaded with the last Module, Function or Kernel.
class KBUILD_API Module {
public:
    class Code;

    Module(Artifact artifact, std::shared_ptr<const Code> code)
        : artifact_(std::move(artifact)), code_(std::move(code)) {}

    [[nodiscard]] const Artifact& artifact() const noexcept { return artifact_; }

    /// A function marked with KBUILD_EXPORT. Throws, showing both signatures, if they differ.
    template <class Signature> [[nodiscard]] Function<Signature> function(const std::string& name) const {
        kbuild_signature::Text text{};
        kbuild_signature::Type<Signature>::put(text);
        return {code_, checked_symbol(name, text.letters)};
    }
    /// Any exported function, taken on trust to have this signature.
    template <class Signature> [[nodiscard]] Function<Signature> unchecked(const std::string& name) const {
        return {code_, symbol(name)};
    }
    /// An exported address, valid while the module is loaded.
    [[nodiscard]] void* symbol(const std::string& name) const;
    /// Whether KBUILD_EXPORT recorded its signature.
    [[nodiscard]] bool is_marked(const std::string& name) const;
    /// The address of a marked function whose signature is spelled `signature`.
    [[nodiscard]] void* checked_symbol(const std::string& name, const std::string& signature) const;

    /// A kernel of a device module, by its name in the source or in `Spec::kernels`.
    [[nodiscard]] Kernel kernel(const std::string& name) const;
    [[nodiscard]] DeviceVariable variable(const std::string& name) const;

private:
    Artifact artifact_;
    std::shared_ptr<const Code> code_;
};

} // namespace kbuild
