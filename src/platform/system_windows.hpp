// What the *_windows.cpp files share. Inside kbuild all text is UTF-8; the system gets UTF-16.
#pragma once

#include "platform/windows_text.hpp"

#include <memory>

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

namespace kbuild {

/// Owns a handle.
class Handle {
public:
    explicit Handle(HANDLE handle = nullptr) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}

    [[nodiscard]] HANDLE get() const { return handle_.get(); }
    explicit operator bool() const { return handle_ != nullptr; }
    HANDLE release() { return handle_.release(); }

private:
    /// Keeps the last error, so that a failure can be reported after its handle has gone.
    struct Close {
        void operator()(HANDLE handle) const {
            const DWORD code = GetLastError();
            CloseHandle(handle);
            SetLastError(code);
        }
    };
    std::unique_ptr<void, Close> handle_;
};

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);
/// Absolute, and in the form that lifts the limit of 260 characters where it needs that.
std::wstring system_path(const std::string& path);
/// With forward slashes, and without that form's prefix.
std::string own_path(std::wstring_view path);
std::string error_text(DWORD code);

/// For the calls that fill a buffer and return the length, or the size needed. Empty if it fails.
template <class Fill> std::wstring filled_by(const Fill& fill) {
    std::wstring text(MAX_PATH, L'\0');
    DWORD length = 0;
    while ((length = fill(text.data(), static_cast<DWORD>(text.size()))) >= text.size()) {
        text.resize(2 * static_cast<std::size_t>(length));
    }
    text.resize(length);
    return text;
}

/// Opens a file or a folder, and leaves others free to read, write, rename or delete it.
Handle open_path(const std::string& path, DWORD access, DWORD disposition = OPEN_EXISTING, DWORD flags = 0);
bool write_all(HANDLE file, std::string_view bytes);

} // namespace kbuild
