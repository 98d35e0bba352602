// Reads fields of a file that may be too large to read whole.
#pragma once

#include "platform/files.hpp"

#include <climits>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace kbuild {

class BinaryFile {
public:
    /// A file that cannot be opened reads as an empty one.
    explicit BinaryFile(const std::string& path) : file_(open_c_file(path, "rb")) {}

    /// Gives fewer bytes where the file ends.
    [[nodiscard]] std::string bytes(std::uint64_t offset, std::size_t count) const {
        if (!file_ || offset > LONG_MAX || std::fseek(file_.get(), static_cast<long>(offset), SEEK_SET) != 0) {
            return "";
        }
        std::string found(count, '\0');
        found.resize(std::fread(found.data(), 1, count, file_.get()));
        return found;
    }
    /// Gives a little-endian number. Past the end of the file it is 0.
    template <class Field> [[nodiscard]] Field field(std::uint64_t offset) const {
        Field value{};
        bytes(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }

private:
    struct Close {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };
    std::unique_ptr<std::FILE, Close> file_;
};

} // namespace kbuild
