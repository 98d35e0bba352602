#include "platform/dynamic_library.hpp"

#include "platform/files.hpp"
#include "platform/pe.hpp"
#include "platform/system_windows.hpp"

#include <cfenv>
#include <set>

namespace kbuild {
namespace {

/// Mapped, since a DLL may be very large and little of it is looked at.
pe::Needs needs_of(const std::string& path) {
    const Handle file = open_path(path, GENERIC_READ);
    if (!file) {
        return {};
    }
    const Handle mapping(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
    const std::unique_ptr<void, decltype(&UnmapViewOfFile)> view(MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0),
                                                                 UnmapViewOfFile);
    LARGE_INTEGER size{};
    if (!view || GetFileSizeEx(file.get(), &size) == 0) {
        return {};
    }
    return pe::needs_of({static_cast<const char*>(view.get()), static_cast<std::size_t>(size.QuadPart)});
}

HMODULE open_dll(const std::string& path) {
    if (is_absolute(path)) {
        return LoadLibraryExW(system_path(path).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
    }
    return LoadLibraryExW(wide(path).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

/// Windows has no run path, and its search path belongs to the whole process. But a DLL that is loaded already
/// satisfies an import of its name. So those in the module's folders are loaded first, by their full paths.
class Loader {
public:
    HMODULE load(const std::string& path) {
        pe::Needs needs;
        if (is_absolute(path)) {
            needs = needs_of(path);
        }
        append_new(folders_, needs.folders);
        Strings left_to_system;
        for (const std::string& name : needs.dlls) {
            if (GetModuleHandleW(wide(name).c_str()) != nullptr || !seen_.insert(upper(name)).second) {
                continue;
            }
            const std::string found = find(name, parent_of(path));
            if (found.empty()) {
                left_to_system.push_back(name);
            } else if (HMODULE library = load(found)) {
                held_.emplace_back(library, FreeLibrary);
            } else {
                return nullptr;
            }
        }
        HMODULE library = open_dll(path);
        if (library == nullptr) {
            explain(GetLastError(), path, left_to_system);
        }
        return library;
    }

    std::string error;

private:
    [[nodiscard]] std::string find(const std::string& name, const std::string& own_folder) const {
        // These names stand for parts of the system. conda has files of the same names, for older systems.
        if (upper(name).starts_with("API-MS-")) {
            return "";
        }
        Strings folders{own_folder};
        append(folders, folders_);
        for (const std::string& folder : folders) {
            if (std::string path = path_in(folder, name); stamp_of(path).is_file()) {
                return path;
            }
        }
        return "";
    }

    /// The system says that something is missing, but not what.
    void explain(DWORD code, const std::string& path, const Strings& imports) {
        error = path + ": " + error_text(code);
        if (code != ERROR_MOD_NOT_FOUND) {
            return;
        }
        std::string places = "on PATH";
        if (!folders_.empty()) {
            places = "in " + join(folders_, ", ") + " or on PATH";
        }
        for (const std::string& name : imports) {
            if (!Held(LoadLibraryW(wide(name).c_str()), FreeLibrary)) {
                error = path + ": it needs " + name + ", which is not " + places +
                        "; add its folder to the lib_dirs of the Library that needs it";
                return;
            }
        }
    }

    using Held = std::unique_ptr<std::remove_pointer_t<HMODULE>, decltype(&FreeLibrary)>;
    Strings folders_;
    std::set<std::string> seen_;
    std::vector<Held> held_; ///< Until their importer holds them.
};

} // namespace

// Each import names its DLL, so there is no global scope.
DynamicLibrary::DynamicLibrary(const std::string& path, Scope /*scope*/) {
    std::fenv_t state{};
    std::fegetenv(&state);
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
    Loader loader;
    if (name_of(path) == path) {
        handle_.reset(loader.load(path));
    } else {
        handle_.reset(loader.load(absolute_path(path)));
    }
    SetThreadErrorMode(mode, nullptr);
    std::fesetenv(&state);
    error_ = std::move(loader.error);
}

void* DynamicLibrary::symbol(const std::string& name) const {
    if (!handle_) {
        return nullptr;
    }
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_.get()), name.c_str()));
}

void DynamicLibrary::Close::operator()(void* handle) const { FreeLibrary(static_cast<HMODULE>(handle)); }

void* global_symbol(const std::string& /*name*/) { return nullptr; }

std::string library_of(const void* address) {
    HMODULE library = nullptr;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                           static_cast<LPCWSTR>(address), &library) == 0) {
        return "";
    }
    return own_path(filled_by([&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(library, buffer, size); }));
}

// Windows lets nobody overwrite or delete a file that is loaded.
std::string loaded_file_of(const void* address) { return library_of(address); }

} // namespace kbuild
