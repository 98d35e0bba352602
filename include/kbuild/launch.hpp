// Plain data that describes a kernel launch. Checks include it too, so it needs only C++17.
#pragma once

#include <cstddef>
#include <type_traits>

struct _cl_mem;     // NOLINT(bugprone-reserved-identifier): OpenCL's cl_mem points to one.
struct _cl_sampler; // NOLINT(bugprone-reserved-identifier): as does cl_sampler.

namespace kbuild {

struct Dim3 {
    unsigned x = 1;
    unsigned y = 1;
    unsigned z = 1;
};

struct Launch {
    Dim3 grid{};               ///< The number of blocks, which OpenCL calls work-groups.
    Dim3 block{};              ///< The size of each.
    unsigned shared_bytes = 0; ///< CUDA's dynamic shared memory. More than 48 KB needs no other step.
    /// For CUDA, a CUstream or cudaStream_t, of which null is the default one. For OpenCL, a cl_command_queue.
    void* stream = nullptr;
    /// Lets the kernel start before the one ahead of it in the stream ends. It is ignored unless the code was built
    /// for compute capability 9.0 or later. The kernel must then wait with `griddepcontrol.wait` before it uses that
    /// one's results.
    bool overlap_previous = false;
};

/// The argument for an OpenCL parameter that points to `local` memory.
struct LocalMemory {
    std::size_t bytes = 0;
};

/// A kernel argument, with what is known of its type.
struct Argument {
    enum class Type {
        other,
        integer,
        real,
        pointer,
        buffer,       ///< A handle of device memory, such as a cl_mem.
        local_memory, ///< A LocalMemory.
        image,        ///< A parameter that takes the handle of an image or a pipe. Its argument is a `buffer`.
        sampler,      ///< A cl_sampler.
    };

    const void* value = nullptr;
    std::size_t size = 0;
    Type type = Type::other;
    Type pointee = Type::other;
    std::size_t pointee_size = 0;

    template <class T> static Argument of(const T& value) {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>, "kernel arguments are copied as bytes");
        Argument argument{static_cast<const void*>(&value), sizeof(T), type_of<T>()};
        if constexpr (std::is_pointer_v<T> && std::is_arithmetic_v<std::remove_pointer_t<T>>) {
            argument.pointee = type_of<std::remove_pointer_t<T>>();
            argument.pointee_size = sizeof(std::remove_pointer_t<T>);
        }
        return argument;
    }

private:
    template <class T> static constexpr Type type_of() {
        if (std::is_same_v<T, _cl_mem*>) {
            return Type::buffer;
        }
        if (std::is_same_v<T, _cl_sampler*>) {
            return Type::sampler;
        }
        if (std::is_same_v<T, LocalMemory>) {
            return Type::local_memory;
        }
        if (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
            return Type::pointer;
        }
        if (std::is_floating_point_v<T>) {
            return Type::real;
        }
        return std::is_integral_v<T> || std::is_enum_v<T> ? Type::integer : Type::other;
    }
};

} // namespace kbuild
