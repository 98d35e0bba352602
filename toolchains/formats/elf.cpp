#include "toolchains/formats/elf.hpp"

#include "support/text.hpp"
#include "toolchains/toolchains.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>

namespace kbuild {
namespace {

/// Throws past the end.
template <class Field> Field field_at(std::string_view bytes, std::uint64_t offset) {
    Field value{};
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
}

bool is_cxx_symbol(std::string_view name) {
    constexpr std::array prefixes{"_Z",       "__cxa_",         "__gxx_",       "__gcc_",
                                  "_Unwind_", "__dynamic_cast", "__once_proxy", "__atomic_flag_"};
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

/// Each of these throws past the end.
struct Sections {
    std::string_view object;

    /// 0 for any other kind of file.
    [[nodiscard]] std::uint64_t count() const {
        if (!object.starts_with("\177ELF\2\1")) {
            return 0;
        }
        return field_at<std::uint16_t>(object, 60);
    }
    [[nodiscard]] std::string_view header(std::uint64_t index) const {
        constexpr std::uint64_t header_size = 64;
        return object.substr(field_at<std::uint64_t>(object, 40) + index * header_size);
    }
    [[nodiscard]] std::string_view contents(std::uint64_t index) const {
        return object.substr(field_at<std::uint64_t>(header(index), 24), field_at<std::uint64_t>(header(index), 32));
    }
    [[nodiscard]] std::string_view named(std::string_view name) const {
        for (std::uint64_t index = 0; index < count(); ++index) {
            const std::string_view rest =
                contents(field_at<std::uint16_t>(object, 62)).substr(field_at<std::uint32_t>(header(index), 0));
            if (rest.substr(0, rest.find('\0')) == name) {
                return contents(index);
            }
        }
        return {};
    }
};

std::string_view name_at(std::string_view names, std::uint64_t offset) {
    const std::string_view rest = names.substr(offset);
    return rest.substr(0, rest.find('\0'));
}

/// The records of a chain in which the field at `next` gives the distance to the next one, or 0.
std::vector<std::string_view> chain_from(std::string_view first, std::uint64_t next) {
    constexpr std::size_t most_records = 1000;
    std::vector<std::string_view> records{first};
    while (records.size() < most_records) {
        const auto distance = field_at<std::uint32_t>(records.back(), next);
        if (distance == 0) {
            break;
        }
        records.push_back(records.back().substr(distance));
    }
    return records;
}

Strings needed_versions(const Sections& module, std::string_view library) {
    const std::string_view names = module.named(".dynstr");
    Strings versions;
    for (const std::string_view file : chain_from(module.named(".gnu.version_r"), 12)) {
        if (name_at(names, field_at<std::uint32_t>(file, 4)) != library) {
            continue;
        }
        for (const std::string_view version : chain_from(file.substr(field_at<std::uint32_t>(file, 8)), 12)) {
            versions.emplace_back(name_at(names, field_at<std::uint32_t>(version, 8)));
        }
        break;
    }
    return versions;
}

} // namespace

Strings missing_versions(std::string_view module, std::string_view name, std::string_view library) try {
    Strings missing = needed_versions({module}, name);
    const Sections sections{library};
    const std::string_view names = sections.named(".dynstr");
    for (const std::string_view version : chain_from(sections.named(".gnu.version_d"), 16)) {
        std::erase(missing, name_at(names, field_at<std::uint32_t>(version, field_at<std::uint32_t>(version, 12))));
    }
    return missing;
} catch (const std::out_of_range&) {
    return {}; // One of the two has no versions, or is of another format.
}

bool may_need_cxx_library(std::string_view object) try {
    constexpr std::uint64_t symbol_size = 24;
    constexpr std::uint32_t symbol_table = 2;
    const Sections sections{object};
    for (std::uint64_t index = 0; index < sections.count(); ++index) {
        if (field_at<std::uint32_t>(sections.header(index), 4) != symbol_table) {
            continue;
        }
        const std::string_view symbols = sections.contents(index);
        const std::string_view names = sections.contents(field_at<std::uint32_t>(sections.header(index), 40));
        for (std::uint64_t at = 0; at < symbols.size(); at += symbol_size) {
            const bool undefined = field_at<std::uint16_t>(symbols, at + 6) == 0;
            if (undefined && is_cxx_symbol(names.substr(field_at<std::uint32_t>(symbols, at)))) {
                return true;
            }
        }
        return false;
    }
    return true;
} catch (const std::out_of_range&) {
    return true;
}

std::string producer_of(std::string_view object) try {
    const auto text = [&](std::string_view name) {
        return join(split(Sections{object}.named(name), std::string_view("\0\n", 2)), " ");
    };
    const std::string compiler = text(".comment");
    if (compiler.empty()) {
        return "";
    }
    return compiler + "\n" + text(".GCC.command.line");
} catch (const std::out_of_range&) {
    return "";
}

} // namespace kbuild
