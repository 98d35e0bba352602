#pragma once

#include <memory>
#include <string>

namespace kbuild {

class DynamicLibrary {
public:
    enum class Scope {
        local,  ///< Its symbols are its own.
        global, ///< Libraries opened later can use them.
    };

    /// Resolves every symbol now, and leaves the floating-point state as it was. Failure is a value: see `error`.
    explicit DynamicLibrary(const std::string& path, Scope scope = Scope::local);

    explicit operator bool() const { return handle_ != nullptr; }
    [[nodiscard]] const std::string& error() const { return error_; }
    /// Null if neither it nor a library that it needs has that symbol.
    [[nodiscard]] void* symbol(const std::string& name) const;
    template <class Signature> Signature* function(const std::string& name) const {
        return reinterpret_cast<Signature*>(symbol(name));
    }
    /// The system's own handle.
    [[nodiscard]] void* handle() const { return handle_.get(); }
    /// Keeps it loaded until the process ends.
    void keep() { static_cast<void>(handle_.release()); }

private:
    struct Close {
        void operator()(void* handle) const;
    };
    std::unique_ptr<void, Close> handle_;
    std::string error_;
};

/// The definition that a library opened now would be bound to before its own, if there is one.
void* global_symbol(const std::string& name);
/// The library that holds `address`.
std::string library_of(const void* address);
/// Gives a path that reads the very program or library which holds `address`, or "" if that file has been replaced.
std::string loaded_file_of(const void* address);
/// The name of a C++ symbol as its source has it. Other names come back unchanged.
std::string demangle(const std::string& symbol);

} // namespace kbuild
