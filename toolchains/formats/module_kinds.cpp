// Tells the files that kbuild builds from programs and from all other files.
#include "platform/files.hpp"
#include "toolchains/formats/binary_file.hpp"
#include "toolchains/formats/elf_library.hpp"
#include "toolchains/formats/loading.hpp"
#include "toolchains/formats/opencl_marker.hpp"

namespace kbuild {
namespace {

bool is_dll_file(const BinaryFile& file) {
    constexpr std::uint16_t library_flag = 0x2000;
    const std::uint64_t header = file.field<std::uint32_t>(60);
    return file.bytes(0, 2) == "MZ" && file.bytes(header, 2) == "PE" &&
           (file.field<std::uint16_t>(header + 22) & library_flag) != 0;
}

bool is_mach_o_library(const BinaryFile& file) {
    constexpr std::uint32_t dynamic_library = 6;
    constexpr std::uint32_t loadable_bundle = 8;
    std::uint64_t start = 0;
    // A file for several processors says, with the high byte first, where its first image is.
    if (file.bytes(0, 4) == "\xCA\xFE\xBA\xBE") {
        for (const char byte : file.bytes(16, 4)) {
            start = start * 256 + static_cast<unsigned char>(byte);
        }
    }
    const auto type = file.field<std::uint32_t>(start + 12);
    return file.bytes(start, 4) == "\xCF\xFA\xED\xFE" && (type == dynamic_library || type == loadable_bundle);
}

bool is_cuda_code(const BinaryFile& file) {
    constexpr std::uint16_t cuda_machine = 190;
    const std::string head = file.bytes(0, 4096);
    const bool is_cubin = head.starts_with("\177ELF") && file.field<std::uint16_t>(18) == cuda_machine;
    const bool is_fatbin = head.starts_with("\x50\xED\x55\xBA");
    const bool is_ptx = contains(head, "\n.version ") && contains(head, "\n.target ");
    return is_cubin || is_fatbin || is_ptx;
}

/// Each vendor's binary looks different, but kbuild's own lines follow them all.
bool is_opencl_module(const BinaryFile& file, std::uint64_t size) {
    constexpr std::uint64_t longest_notes = 1U << 16U;
    const std::string tail = file.bytes(size - std::min(size, longest_notes), longest_notes);
    const std::size_t marker = tail.rfind(opencl_marker);
    // A bundle or a program may hold the marker too, but not followed by just these lines.
    return marker != std::string::npos && tail.find('\0', marker + 1) == std::string::npos &&
           !file.bytes(0, 64).starts_with("kbuild-bundle");
}

} // namespace

bool is_module_file(const std::string& path) {
    const BinaryFile file(path);
    return read_elf_library(path) || is_dll_file(file) || is_mach_o_library(file) || is_cuda_code(file) ||
           is_opencl_module(file, stamp_of(path).size);
}

} // namespace kbuild
