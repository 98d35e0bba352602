#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include <unistd.h>

namespace kbuild {

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    /// Keeps errno, so that a failure can be reported after its descriptor has gone.
    ~Descriptor() {
        const int code = errno;
        close();
        errno = code;
    }

    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    int release() { return std::exchange(number_, -1); }
    bool close() { return number_ < 0 || ::close(release()) == 0; }

private:
    int number_;
};

inline bool write_all(int file, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = write(file, bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) {
            return false;
        }
        if (count > 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        }
    }
    return true;
}

} // namespace kbuild
