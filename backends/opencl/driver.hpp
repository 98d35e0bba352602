// The OpenCL loader, opened at run time. Nothing here needs OpenCL's headers.
#pragma once

#include <kbuild/error.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace kbuild::opencl {

/// The status of a call that did not fail.
inline constexpr int success = 0;

/// The questions from CL/cl.h that kbuild asks. Each name starts with the kind of object that answers it.
enum class Info : unsigned {
    platform_version = 0x0901,
    platform_name = 0x0902,
    platform_extensions = 0x0904,
    device_type = 0x1000,
    device_max_item_sizes = 0x1005,
    device_buffer_alignment_bits = 0x1019,
    device_memory_bytes = 0x101F,
    device_local_memory_bytes = 0x1023,
    device_is_available = 0x1027,
    device_name = 0x102B,
    device_driver_version = 0x102D,
    device_extensions = 0x1030,
    device_parent = 0x1042,
    device_pci_address = 0x410F,
    queue_context = 0x1090,
    queue_device = 0x1091,
    memory_type = 0x1100,
    program_binary_sizes = 0x1165,
    program_binaries = 0x1166,
    program_kernel_names = 0x1168,
    build_log = 0x1183,
    kernel_parameter_count = 0x1191,
    parameter_address_space = 0x1196,
    parameter_access = 0x1197,
    parameter_type_name = 0x1198,
    group_max_size = 0x11B0,
    group_required_size = 0x11B1,
    group_local_bytes = 0x11B2,
    group_private_bytes = 0x11B4,
};

/// An OpenCL object, which is released with this.
using Object = std::unique_ptr<void, int (*)(void*)>;

/// The functions of OpenCL 1.2 that kbuild calls. Every handle is a `void*`.
struct Driver {
    using Size = std::size_t;
    using Bits = std::uint64_t;

    /// Opens the loader, which then stays in the process. Throws if there is none.
    Driver();

    /// Makes a context that holds one device.
    [[nodiscard]] Object make_context(void* device) const;
    [[nodiscard]] Object make_kernel(void* program, const std::string& name) const;

    int (*get_platforms)(unsigned, void**, unsigned*) = nullptr;
    int (*get_devices)(void*, Bits, unsigned, void**, unsigned*) = nullptr;

    int (*platform_info)(void*, Info, Size, void*, Size*) = nullptr;
    int (*device_info)(void*, Info, Size, void*, Size*) = nullptr;
    int (*queue_info)(void*, Info, Size, void*, Size*) = nullptr;
    int (*memory_info)(void*, Info, Size, void*, Size*) = nullptr;
    int (*program_info)(void*, Info, Size, void*, Size*) = nullptr;
    int (*build_info)(void*, void*, Info, Size, void*, Size*) = nullptr;
    int (*kernel_info)(void*, Info, Size, void*, Size*) = nullptr;
    int (*parameter_info)(void*, unsigned, Info, Size, void*, Size*) = nullptr;
    int (*group_info)(void*, void*, Info, Size, void*, Size*) = nullptr;

    void* (*create_context)(const void*, unsigned, void* const*, void*, void*, int*) = nullptr;
    void* (*create_queue)(void*, void*, Bits, int*) = nullptr;
    void* (*create_buffer)(void*, Bits, Size, void*, int*) = nullptr;
    void* (*create_sub_buffer)(void*, Bits, unsigned, const void*, int*) = nullptr;
    void* (*create_from_source)(void*, unsigned, const char* const*, const Size*, int*) = nullptr;
    void* (*create_from_binary)(void*, unsigned, void* const*, const Size*, const char* const*, int*, int*) = nullptr;
    void* (*create_kernel)(void*, const char*, int*) = nullptr;

    int (*release_context)(void*) = nullptr;
    int (*release_queue)(void*) = nullptr;
    int (*release_buffer)(void*) = nullptr;
    int (*release_program)(void*) = nullptr;
    int (*release_kernel)(void*) = nullptr;

    int (*build)(void*, unsigned, void* const*, const char*, void*, void*) = nullptr;
    int (*set_argument)(void*, unsigned, Size, const void*) = nullptr;
    int (*enqueue)(void*, void*, unsigned, const Size*, const Size*, const Size*, unsigned, void*, void*) = nullptr;
    int (*read)(void*, void*, unsigned, Size, Size, void*, unsigned, void*, void*) = nullptr;
    int (*write)(void*, void*, unsigned, Size, Size, const void*, unsigned, void*, void*) = nullptr;
    int (*fill)(void*, void*, const void*, Size, Size, Size, unsigned, void*, void*) = nullptr;
    int (*finish)(void*) = nullptr;
};

/// Gives a name such as "CL_INVALID_VALUE".
std::string status_name(int status);
/// Throws "ACTION failed: ..." unless the status is `success`.
void demand(int status, std::string_view action);

/// Asks one of the Driver's `_info` functions for a value of a fixed size.
template <class Value, class Function, class... Question> Value ask(Function function, Question... question) {
    Value value{};
    demand(function(question..., sizeof(Value), static_cast<void*>(&value), nullptr), "a question to OpenCL");
    return value;
}

/// Asks one of them for a text.
template <class Function, class... Question> std::string ask_text(Function function, Question... question) {
    std::size_t size = 0;
    demand(function(question..., 0, nullptr, &size), "a question to OpenCL");
    std::string text(size + 1, '\0');
    demand(function(question..., text.size(), text.data(), nullptr), "a question to OpenCL");
    text.resize(text.find('\0'));
    return text;
}

} // namespace kbuild::opencl
