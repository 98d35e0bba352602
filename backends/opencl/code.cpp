#include "backends/opencl/code.hpp"

#include "backends/opencl/image.hpp"
#include "support/text.hpp"

#include <array>
#include <cstring>
#include <mutex>

namespace kbuild::opencl {
namespace {

using Extent = std::array<std::size_t, 3>;

/// Where a queue's work runs. A program keeps its context alive, so no other context can get the same handle.
struct QueueOwner {
    void* context = nullptr;
    void* device = nullptr;

    auto operator<=>(const QueueOwner&) const = default;
};

std::string extent_text(const Extent& extent) {
    return std::to_string(extent[0]) + "x" + std::to_string(extent[1]) + "x" + std::to_string(extent[2]);
}

unsigned dimensions_of(const Extent& items) {
    if (items[2] > 1) {
        return 3;
    }
    if (items[1] > 1) {
        return 2;
    }
    return 1;
}

class Code final : public LoadedCode {
public:
    Code(std::shared_ptr<const DeviceList> devices, const Artifact& artifact)
        : devices_(std::move(devices)), name_(artifact.name), image_(read_image(artifact.path.string())) {}

    [[nodiscard]] std::unique_ptr<const LoadedKernel> kernel(const KernelEntry& entry,
                                                             const std::string& name) const override;

    [[nodiscard]] const DeviceList& devices() const { return *devices_; }

    [[nodiscard]] void* program_for(const QueueOwner& owner) const {
        const std::lock_guard guard(mutex_);
        auto found = programs_.find(owner);
        if (found == programs_.end()) {
            found = programs_.emplace(owner, make_program(owner)).first;
        }
        return found->second.get();
    }

private:
    void demand_same_arch(const Device& device) const {
        if (device.arch != image_.arch) {
            throw Error({.fault = Fault::usage,
                         .message = "module " + in_quotes(name_) + " was built for another device than the queue's",
                         .help = "load it with session.load_for(spec, session.device_of(\"opencl\", queue))",
                         .notes = {"built for: " + image_.arch, "queue:     " + device.arch}});
        }
    }

    [[nodiscard]] Object make_program(const QueueOwner& owner) const {
        demand_same_arch(devices_->device_of(owner.device));
        const Driver& driver = devices_->driver();
        const char* start = image_.binary.data();
        const std::size_t size = image_.binary.size();
        int status = success;
        Object program(driver.create_from_binary(owner.context, 1, &owner.device, &size, &start, nullptr, &status),
                       driver.release_program);
        if (status == success) {
            status = driver.build(program.get(), 1, &owner.device, image_.options.c_str(), nullptr, nullptr);
        }
        if (status != success) {
            throw Error(Fault::failure,
                        "the OpenCL driver refused module " + in_quotes(name_) + ": " + status_name(status),
                        "if the module came from a bundle, pack that again on a machine with this very driver");
        }
        return program;
    }

    std::shared_ptr<const DeviceList> devices_;
    std::string name_;
    Image image_;
    mutable std::mutex mutex_;
    mutable std::map<QueueOwner, Object> programs_;
};

class QueueKernel final : public LoadedKernel {
public:
    QueueKernel(const Code& code, const KernelEntry& entry)
        : code_(code), driver_(code.devices().driver()), name_(entry.symbol), parameters_(entry.parameters) {}

    void launch(const Launch& shape, std::span<const Argument> arguments) const override {
        if (shape.shared_bytes != 0) {
            throw Error(Fault::usage, title() + " is an OpenCL kernel, so it takes no shared_bytes",
                        "give it a `local` pointer parameter, and pass kbuild::LocalMemory{bytes} for that");
        }
        const QueueOwner owner = owner_of(shape.stream);
        const Extent group{shape.block.x, shape.block.y, shape.block.z};
        const Extent items{group[0] * shape.grid.x, group[1] * shape.grid.y, group[2] * shape.grid.z};
        if (group[0] == 0 || group[1] == 0 || group[2] == 0) {
            throw Error(Fault::usage, title() + " cannot run in groups of " + extent_text(group),
                        "give each dimension of the block a size of at least 1");
        }

        // A cl_kernel holds its arguments until it is queued, so only one thread at a time may use it.
        const std::lock_guard guard(mutex_);
        const Instance& instance = instance_for(owner);
        set_arguments(instance, arguments);
        const int status = driver_.enqueue(shape.stream, instance.kernel.get(), dimensions_of(items), nullptr,
                                           items.data(), group.data(), 0, nullptr, nullptr);
        if (status != success) {
            explain_group(instance, owner, group);
            demand(status,
                   "launching " + title() + " on " + extent_text(items) + " items in groups of " + extent_text(group));
        }
    }

    [[nodiscard]] KernelResources resources(void* stream) const override {
        const QueueOwner owner = owner_of(stream);
        const std::lock_guard guard(mutex_);
        const Instance& instance = instance_for(owner);
        void* kernel = instance.kernel.get();
        const auto private_bytes =
            ask<std::uint64_t>(driver_.group_info, kernel, owner.device, Info::group_private_bytes);
        return {.spill_bytes = static_cast<int>(private_bytes),
                .static_shared_bytes = static_cast<int>(instance.own_local_bytes),
                .max_threads = static_cast<int>(largest_group(instance, owner))};
    }

    [[nodiscard]] void* raw(void* stream) const override {
        const QueueOwner owner = owner_of(stream);
        const std::lock_guard guard(mutex_);
        return instance_for(owner).kernel.get();
    }

private:
    /// The kernel in one context.
    struct Instance {
        Object kernel;
        std::uint64_t own_local_bytes = 0; ///< What its `local` variables take.
        std::uint64_t device_local_bytes = 0;
    };

    [[nodiscard]] std::string title() const { return "kernel " + in_quotes(name_); }

    [[nodiscard]] QueueOwner owner_of(void* queue) const {
        if (queue == nullptr) {
            throw Error(Fault::usage, title() + " was given no queue, and OpenCL has no default one",
                        "pass a cl_command_queue as the stream");
        }
        return {ask<void*>(driver_.queue_info, queue, Info::queue_context),
                ask<void*>(driver_.queue_info, queue, Info::queue_device)};
    }

    /// The caller holds the mutex.
    const Instance& instance_for(const QueueOwner& owner) const {
        if (const auto found = instances_.find(owner); found != instances_.end()) {
            return found->second;
        }
        Instance instance{driver_.make_kernel(code_.program_for(owner), name_)};
        instance.own_local_bytes =
            ask<std::uint64_t>(driver_.group_info, instance.kernel.get(), owner.device, Info::group_local_bytes);
        instance.device_local_bytes =
            ask<std::uint64_t>(driver_.device_info, owner.device, Info::device_local_memory_bytes);
        return instances_.emplace(owner, std::move(instance)).first->second;
    }

    void set_arguments(const Instance& instance, std::span<const Argument> arguments) const {
        std::uint64_t local_bytes = instance.own_local_bytes;
        for (unsigned index = 0; index < arguments.size(); ++index) {
            const Argument& argument = arguments[index];
            std::size_t size = argument.size;
            const void* value = argument.value;
            if (argument.type == Argument::Type::local_memory) {
                LocalMemory memory;
                std::memcpy(static_cast<void*>(&memory), value, sizeof memory);
                size = std::max<std::size_t>(memory.bytes, 1); // OpenCL refuses an empty one.
                value = nullptr;
                demand_local_room(instance, local_bytes, memory.bytes);
                local_bytes += memory.bytes;
            } else if (argument.type == Argument::Type::buffer || argument.type == Argument::Type::sampler) {
                demand_right_object(index, *static_cast<void* const*>(value));
            }
            if (const int status = driver_.set_argument(instance.kernel.get(), index, size, value); status != success) {
                demand(status, "setting argument " + std::to_string(index + 1) + " of " + title());
            }
        }
    }

    /// Buffers and images share one type of handle, and a driver may crash on the wrong kind or on a missing one.
    void demand_right_object(unsigned index, void* handle) const {
        constexpr unsigned buffer_object = 0x10F0;
        const Argument::Type wanted = parameters_.at(index).type;
        const bool wants_buffer = wanted == Argument::Type::buffer;
        std::string fault;
        if (handle == nullptr) {
            fault = wants_buffer ? "" : "is null, which only a buffer may be";
        } else if (wanted != Argument::Type::sampler) {
            const bool is_buffer = ask<unsigned>(driver_.memory_info, handle, Info::memory_type) == buffer_object;
            if (is_buffer != wants_buffer) {
                fault = is_buffer ? "is a buffer, and must be an image or a pipe" : "must be a buffer, and is not";
            }
        }
        if (!fault.empty()) {
            throw Error(Fault::usage, "argument " + std::to_string(index + 1) + " of " + title() + " " + fault,
                        "pass the kind of object that the kernel declares");
        }
    }

    /// PoCL ends the process if a launch asks for too much.
    void demand_local_room(const Instance& instance, std::uint64_t taken, std::uint64_t wanted) const {
        const std::uint64_t room = instance.device_local_bytes - std::min(taken, instance.device_local_bytes);
        if (wanted > room) {
            throw Error(Fault::usage,
                        title() + " asks for " + std::to_string(wanted) +
                            " bytes of local memory, and the device has " + std::to_string(room) + " left for it",
                        "use smaller groups, or keep less in local memory");
        }
    }

    [[nodiscard]] std::size_t largest_group(const Instance& instance, const QueueOwner& owner) const {
        return ask<std::size_t>(driver_.group_info, instance.kernel.get(), owner.device, Info::group_max_size);
    }

    /// Throws if the group's size is a reason for a failed launch. It is not checked beforehand, since NVIDIA's driver
    /// runs larger groups than it promises to.
    void explain_group(const Instance& instance, const QueueOwner& owner, const Extent& group) const {
        const std::string refusal = title() + " cannot run in groups of " + extent_text(group);
        const auto required =
            ask<Extent>(driver_.group_info, instance.kernel.get(), owner.device, Info::group_required_size);
        if (required[0] != 0 && required != group) {
            throw Error(Fault::usage, refusal, "its reqd_work_group_size is " + extent_text(required));
        }
        const std::string on_device = " on the " + code_.devices().device_of(owner.device).name;
        if (const std::size_t most = largest_group(instance, owner); group[0] * group[1] * group[2] > most) {
            throw Error(Fault::usage, refusal + on_device, "use groups of at most " + std::to_string(most) + " items");
        }
        const auto limits = ask<Extent>(driver_.device_info, owner.device, Info::device_max_item_sizes);
        if (group[0] > limits[0] || group[1] > limits[1] || group[2] > limits[2]) {
            throw Error(Fault::usage, refusal + on_device, "use groups that fit within " + extent_text(limits));
        }
    }

    const Code& code_;
    const Driver& driver_;
    std::string name_;
    std::vector<KernelParameter> parameters_;
    mutable std::mutex mutex_;
    mutable std::map<QueueOwner, Instance> instances_;
};

std::unique_ptr<const LoadedKernel> Code::kernel(const KernelEntry& entry, const std::string& /*name*/) const {
    return std::make_unique<QueueKernel>(*this, entry);
}

} // namespace

std::shared_ptr<const LoadedCode> load_code(std::shared_ptr<const DeviceList> devices, const Artifact& artifact) {
    return std::make_shared<Code>(std::move(devices), artifact);
}

} // namespace kbuild::opencl
