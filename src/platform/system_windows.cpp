#include "platform/system_windows.hpp"

namespace kbuild {
namespace {

int length_of(auto text) { return static_cast<int>(text.size()); }

bool is_utf8(std::string_view text) {
    return text.empty() || MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text.data(), length_of(text), {}, 0) > 0;
}

} // namespace

std::wstring wide(std::string_view text) {
    std::wstring result(text.size(), L'\0');
    const UINT code_page = is_utf8(text) ? CP_UTF8 : CP_ACP;
    result.resize(MultiByteToWideChar(code_page, 0, text.data(), length_of(text), result.data(), length_of(text)));
    return result;
}

std::string narrow(std::wstring_view text) {
    std::string result(3 * text.size(), '\0');
    result.resize(
        WideCharToMultiByte(CP_UTF8, 0, text.data(), length_of(text), result.data(), 3 * length_of(text), {}, {}));
    return result;
}

std::string from_host_encoding(std::string text) {
    if (is_utf8(text)) {
        return text;
    }
    std::string result;
    for (std::size_t first = 0; first < text.size();) {
        const std::size_t end = std::min(text.find('\n', first), text.size() - 1) + 1;
        result += narrow(wide(std::string_view(text).substr(first, end - first)));
        first = end;
    }
    return result;
}

std::wstring system_path(const std::string& path) {
    // A folder must leave room for a name of twelve characters.
    constexpr std::size_t longest_plain = MAX_PATH - 13;
    const std::wstring given = wide(path);
    std::wstring full =
        filled_by([&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(given.c_str(), size, buffer, nullptr); });
    if (full.size() <= longest_plain || full.starts_with(LR"(\\?\)")) {
        return full;
    }
    // The prefix lifts the limit on a path's length. A path on a server has a prefix of its own.
    if (full.starts_with(LR"(\\)")) {
        return LR"(\\?\UNC)" + full.substr(1);
    }
    return LR"(\\?\)" + full;
}

std::string own_path(std::wstring_view path) {
    constexpr std::string_view long_server_prefix = "//?/UNC/";
    constexpr std::string_view long_prefix = "//?/";
    std::string text = with_slashes(narrow(path));
    if (text.starts_with(long_server_prefix)) {
        return "//" + text.substr(long_server_prefix.size());
    }
    if (text.starts_with(long_prefix)) {
        return text.substr(long_prefix.size());
    }
    return text;
}

std::string error_text(DWORD code) {
    std::wstring text(1024, L'\0');
    text.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                               text.data(), static_cast<DWORD>(text.size()), nullptr));
    std::string words(trim(narrow(text)));
    if (words.ends_with('.')) {
        words.pop_back();
    }
    return words + " (error " + std::to_string(code) + ")";
}

Handle open_path(const std::string& path, DWORD access, DWORD disposition, DWORD flags) {
    return Handle(CreateFileW(system_path(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              nullptr, disposition, flags, nullptr));
}

bool write_all(HANDLE file, std::string_view bytes) {
    for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
        const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1U << 24U));
        if (WriteFile(file, bytes.data(), size, &count, nullptr) == 0) {
            return false;
        }
    }
    return true;
}

} // namespace kbuild
