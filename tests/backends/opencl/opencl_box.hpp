// What the OpenCL tests share: the devices, a sandbox that finds them, and a queue such as a caller would own.
#pragma once

#include "common/user.hpp"

#include "backends/opencl/devices.hpp"

namespace kbuild::test {

inline const opencl::DeviceList& opencl_list() {
    static const opencl::DeviceList list;
    return list;
}

/// Runs `test` once for each OpenCL device. If there is none, the running test counts as skipped.
inline void on_each_opencl_device(const std::function<void(const Device&)>& test) {
    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    for (const Device& device : opencl_list().devices().list) {
        INFO(device.id(), ": ", device.arch);
        test(device);
    }
}

/// A context and a queue on one device.
class OpenclQueue {
public:
    explicit OpenclQueue(void* device) : context(driver.make_context(device)), queue_(nullptr, driver.release_queue) {
        int status = 0;
        queue_.reset(driver.create_queue(context.get(), device, 0, &status));
        REQUIRE(status == 0);
    }
    explicit OpenclQueue(const Device& device) : OpenclQueue(opencl_list().handle_of(device)) {}

    [[nodiscard]] void* get() const { return queue_.get(); }
    [[nodiscard]] Launch shape(Dim3 grid = {}, Dim3 block = {}) const { return {grid, block, 0, get()}; }

    /// The buffer lasts as long as the queue.
    template <class T> _cl_mem* buffer(std::vector<T> values) {
        constexpr opencl::Driver::Bits copy_host_memory = 1U << 5U;
        int status = 0;
        void* made =
            driver.create_buffer(context.get(), copy_host_memory, values.size() * sizeof(T), values.data(), &status);
        REQUIRE(status == 0);
        buffers_.emplace_back(made, driver.release_buffer);
        return static_cast<_cl_mem*>(made);
    }

    template <class T> std::vector<T> read(_cl_mem* from, std::size_t count) const {
        std::vector<T> values(count);
        REQUIRE(driver.read(get(), from, 1, 0, count * sizeof(T), values.data(), 0, nullptr, nullptr) == 0);
        return values;
    }

    const opencl::Driver& driver = opencl_list().driver();
    opencl::Object context;

private:
    opencl::Object queue_;
    std::vector<opencl::Object> buffers_;
};

/// A source whose kernel `value` stores the expression.
inline std::string storing(const std::string& expression, const std::string& before = "") {
    return before + "\nkernel void value(global int* out) { *out = " + expression + "; }\n";
}

class OpenclBox : public UserBox {
public:
    explicit OpenclBox(Device its_device) : device(std::move(its_device)) {}

    [[nodiscard]] Spec module_of(const Strings& sources) const {
        Spec result = spec(sources);
        result.kind = Kind::device;
        return result;
    }

    [[nodiscard]] Module load(const Spec& module) const { return session().load_for(module, device); }
    [[nodiscard]] Module load_text(const std::string& text) const {
        return load({.kind = Kind::device, .sources = {Source::text("text.cl", text)}});
    }

    /// Loads the module in a new Session, and gives what its kernel `value` stores.
    int stored(const Spec& module) {
        const std::size_t before = count(Event::Type::command);
        const Module loaded = load(module);
        processes = count(Event::Type::command) - before;
        last = loaded.artifact();
        OpenclQueue queue(device);
        _cl_mem* out = queue.buffer<int>({-1});
        loaded.kernel("value").launch(queue.shape(), out);
        return queue.read<int>(out, 1).front();
    }

    Device device;
    std::size_t processes = 0; ///< How many the last `stored` started.
};

} // namespace kbuild::test
