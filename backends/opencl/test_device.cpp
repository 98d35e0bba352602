// The harness computes with addresses, and OpenCL has only handles. So each buffer gets a range of made-up addresses,
// and a pointer among a kernel's arguments becomes the sub-buffer that starts there.
#include "backends/opencl/test_device.hpp"

#include <array>
#include <cstring>

namespace kbuild::opencl {
namespace {

// From CL/cl.h.
constexpr Driver::Bits read_and_write = 1;
constexpr unsigned region_of_buffer = 0x1220;
constexpr unsigned blocking = 1;

/// No process has memory this high, so a check that reads through such an address stops at once.
constexpr std::uintptr_t first_address = 0x7FF0'0000'0000'0000;
/// Allocations lie this far apart, so that a stray pointer does not land in another.
constexpr std::uintptr_t address_step = std::uintptr_t{1} << 32U;

using Bytes = std::vector<unsigned char>;

struct Allocation {
    Object buffer;
    std::size_t size = 0;
    std::map<std::size_t, Object> sub_buffers{}; ///< By offset.
};

struct Position {
    Allocation* allocation = nullptr;
    std::size_t offset = 0;
};

/// The copies of an allocation that one launch uses for pointers at which no sub-buffer may start.
struct ShiftedCopies {
    Bytes before{};
    std::map<std::size_t, Allocation> by_shift{}; ///< Each starts with that many bytes of padding.
};
using Shifts = std::map<Allocation*, ShiftedCopies>;

class CheckQueue final : public TestDevice {
public:
    CheckQueue(std::shared_ptr<const DeviceList> devices, void* device)
        : devices_(std::move(devices)), driver_(devices_->driver()), context_(driver_.make_context(device)),
          queue_(nullptr, driver_.release_queue),
          alignment_(std::max(ask<unsigned>(driver_.device_info, device, Info::device_buffer_alignment_bits) / 8, 1U)) {
        int status = success;
        queue_.reset(driver_.create_queue(context_.get(), device, 0, &status));
        demand(status, "making an OpenCL queue");
    }

    [[nodiscard]] void* stream() const override { return queue_.get(); }

    [[nodiscard]] void* allocate(std::size_t bytes) override {
        const std::uintptr_t address = next_address_;
        allocations_.emplace(address, make_allocation(bytes));
        next_address_ += (bytes / address_step + 2) * address_step;
        return reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr)
    }

    void release(void* address) noexcept override { allocations_.erase(reinterpret_cast<std::uintptr_t>(address)); }

    void copy(void* to, const void* from, std::size_t bytes) override {
        if (find(to)) {
            write(range_at(to, bytes), from, bytes);
        } else {
            read(range_at(from, bytes), to, bytes);
        }
    }

    void fill(void* to, unsigned char byte, std::size_t bytes) override {
        const Position start = range_at(to, bytes);
        if (bytes > 0) {
            demand(driver_.fill(stream(), start.allocation->buffer.get(), &byte, 1, start.offset, bytes, 0, nullptr,
                                nullptr),
                   "filling device memory");
        }
        finish();
    }

    void launch(const Kernel& kernel, const Launch& shape, std::span<const Argument> arguments) override {
        std::vector<Argument> converted(arguments.begin(), arguments.end());
        std::vector<void*> buffers(arguments.size());
        Shifts shifts;
        for (std::size_t index = 0; index < converted.size(); ++index) {
            Argument& argument = converted[index];
            if (argument.type == Argument::Type::pointer) {
                buffers[index] = buffer_for(argument, index, shifts);
                argument.value = static_cast<const void*>(&buffers[index]);
                argument.type = Argument::Type::buffer;
            }
        }
        kernel.launch_with(shape, converted);
        for (auto& [allocation, copies] : shifts) {
            take_changes(*allocation, copies);
        }
    }

    void finish() override { demand(driver_.finish(stream()), "running the queued OpenCL work"); }

private:
    [[nodiscard]] Allocation make_allocation(std::size_t bytes) const {
        int status = success;
        const std::size_t size = std::max<std::size_t>(bytes, 1); // OpenCL has no empty buffers.
        Object buffer(driver_.create_buffer(context_.get(), read_and_write, size, nullptr, &status),
                      driver_.release_buffer);
        demand(status, "allocating " + std::to_string(bytes) + " bytes of device memory");
        return {std::move(buffer), size};
    }

    std::optional<Position> find(const void* pointer) {
        const auto address = reinterpret_cast<std::uintptr_t>(pointer);
        const auto after = allocations_.upper_bound(address);
        if (after == allocations_.begin()) {
            return std::nullopt;
        }
        auto& [start, allocation] = *std::prev(after);
        if (address - start >= allocation.size) {
            return std::nullopt;
        }
        return Position{&allocation, address - start};
    }

    Position range_at(const void* pointer, std::size_t bytes) {
        const std::optional<Position> start = find(pointer);
        if (!start || bytes > start->allocation->size - start->offset) {
            throw Error(Fault::failure, "the check reads or writes device memory outside its arrays");
        }
        return *start;
    }

    void read(Position from, void* to, std::size_t bytes) const {
        if (bytes > 0) {
            void* buffer = from.allocation->buffer.get();
            demand(driver_.read(stream(), buffer, blocking, from.offset, bytes, to, 0, nullptr, nullptr),
                   "reading device memory");
        }
    }

    void write(Position to, const void* from, std::size_t bytes) const {
        if (bytes > 0) {
            void* buffer = to.allocation->buffer.get();
            demand(driver_.write(stream(), buffer, blocking, to.offset, bytes, from, 0, nullptr, nullptr),
                   "writing device memory");
        }
    }

    [[nodiscard]] Bytes read_bytes(Position from, std::size_t count) const {
        Bytes bytes(count);
        read(from, bytes.data(), count);
        return bytes;
    }

    /// Gives the cl_mem that reaches from an aligned offset to the allocation's end.
    void* sub_buffer(Allocation& allocation, std::size_t offset) const {
        auto found = allocation.sub_buffers.find(offset);
        if (found == allocation.sub_buffers.end()) {
            const std::array<std::size_t, 2> region{offset, allocation.size - offset};
            int status = success;
            Object part(driver_.create_sub_buffer(allocation.buffer.get(), read_and_write, region_of_buffer,
                                                  region.data(), &status),
                        driver_.release_buffer);
            demand(status, "making a sub-buffer");
            found = allocation.sub_buffers.emplace(offset, std::move(part)).first;
        }
        return found->second.get();
    }

    void* buffer_for(const Argument& argument, std::size_t index, Shifts& shifts) {
        const void* pointer = nullptr;
        std::memcpy(static_cast<void*>(&pointer), argument.value, sizeof pointer);
        if (pointer == nullptr) {
            return nullptr;
        }
        const std::optional<Position> position = find(pointer);
        if (!position) {
            throw Error(Fault::usage, "argument " + std::to_string(index + 1) +
                                          " points outside the check's arrays: an OpenCL kernel can reach only those "
                                          "from input, output, inout and scratch");
        }
        Allocation& allocation = *position->allocation;
        if (position->offset % alignment_ == 0) {
            return sub_buffer(allocation, position->offset);
        }
        const std::size_t shift = alignment_ - position->offset % alignment_;
        return sub_buffer(shifted_copy(allocation, shift, shifts[&allocation]), position->offset + shift);
    }

    Allocation& shifted_copy(Allocation& original, std::size_t shift, ShiftedCopies& copies) const {
        if (const auto found = copies.by_shift.find(shift); found != copies.by_shift.end()) {
            return found->second;
        }
        if (copies.before.empty()) {
            copies.before = read_bytes({&original, 0}, original.size);
        }
        Allocation& copy = copies.by_shift.emplace(shift, make_allocation(shift + original.size)).first->second;
        write({&copy, shift}, copies.before.data(), original.size);
        return copy;
    }

    /// Only the bytes that changed go back, since the kernel may have written to the original and to other copies too.
    void take_changes(Allocation& original, ShiftedCopies& copies) const {
        Bytes merged = read_bytes({&original, 0}, original.size);
        for (auto& [shift, copy] : copies.by_shift) {
            const Bytes after = read_bytes({&copy, shift}, original.size);
            for (std::size_t at = 0; at < after.size(); ++at) {
                if (after[at] != copies.before[at]) {
                    merged[at] = after[at];
                }
            }
        }
        write({&original, 0}, merged.data(), merged.size());
    }

    std::shared_ptr<const DeviceList> devices_;
    const Driver& driver_;
    Object context_;
    Object queue_;
    std::size_t alignment_;
    std::map<std::uintptr_t, Allocation> allocations_;
    std::uintptr_t next_address_ = first_address;
};

} // namespace

std::unique_ptr<TestDevice> open_test_device(std::shared_ptr<const DeviceList> devices, const Device& device) {
    void* handle = devices->handle_of(device);
    return std::make_unique<CheckQueue>(std::move(devices), handle);
}

} // namespace kbuild::opencl
