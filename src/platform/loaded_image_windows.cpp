#include "platform/loaded_image.hpp"

#include "platform/system_windows.hpp"

namespace kbuild {
namespace {

/// A DLL's handle is the address of its image.
template <class Item> const Item* item_at(void* handle, std::size_t offset) {
    return reinterpret_cast<const Item*>(static_cast<const char*>(handle) + offset);
}

} // namespace

std::optional<LoadedImage> read_image(void* handle) {
    const auto* headers = item_at<IMAGE_NT_HEADERS>(handle, item_at<IMAGE_DOS_HEADER>(handle, 0)->e_lfanew);
    const DWORD table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    LoadedImage image;
    if (table == 0) {
        return image;
    }
    for (const auto* dll = item_at<IMAGE_IMPORT_DESCRIPTOR>(handle, table); dll->Name != 0; ++dll) {
        if (dll->OriginalFirstThunk == 0) {
            return std::nullopt; // The loader has overwritten the only list of names.
        }
        image.needs.emplace_back(item_at<char>(handle, dll->Name));
        const auto* entry = item_at<IMAGE_THUNK_DATA>(handle, dll->OriginalFirstThunk);
        for (; entry->u1.AddressOfData != 0; ++entry) {
            if (IMAGE_SNAP_BY_ORDINAL(entry->u1.Ordinal)) {
                image.imports.emplace_back("#"); // It is known only by its number.
            } else {
                image.imports.emplace_back(item_at<char>(handle, entry->u1.AddressOfData + sizeof(WORD)));
            }
        }
    }
    return image;
}

bool image_defines(void* handle, const char* symbol) {
    return GetProcAddress(static_cast<HMODULE>(handle), symbol) != nullptr;
}

void* find_image(const std::string& name) { return GetModuleHandleW(wide(name).c_str()); }

void pin_image(const std::string& name) {
    HMODULE library = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, wide(name).c_str(), &library);
}

bool holds_replaced_image(const std::string& /*path*/) { return false; }

} // namespace kbuild
