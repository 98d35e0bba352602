// The offsets are those of Microsoft's "PE Format".
#include "platform/pe.hpp"

#include <map>

namespace kbuild::pe {
namespace {

using Number = std::size_t;

constexpr Number x86_64 = 0x8664;
constexpr Number aarch64 = 0xAA64;
constexpr Number section_size = 40;
constexpr Number executable_flag = 0x20000000;
constexpr Number comdat_flag = 0x1000;
constexpr std::string_view run_path_section = ".kbuild";

/// Reads past the end give zeros.
struct Bytes {
    std::string_view all;

    [[nodiscard]] std::string_view piece(Number at, Number size) const {
        return all.substr(std::min(at, all.size()), size);
    }
    [[nodiscard]] Number number(Number at, Number size = 4) const {
        Number value = 0;
        Number shift = 0;
        for (const char byte : piece(at, size)) {
            value |= Number{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
        }
        return value;
    }
    [[nodiscard]] std::string text(Number at, Number most = 65536) const {
        const std::string_view rest = piece(at, most);
        return std::string(rest.substr(0, rest.find('\0')));
    }
};

struct Section {
    std::string name;
    Number address;
    Number size;
    Number offset;
    Number flags;
};

std::vector<Section> sections_at(const Bytes& bytes, Number at, Number count) {
    std::vector<Section> sections;
    for (; sections.size() < count && at + section_size <= bytes.all.size(); at += section_size) {
        sections.push_back({bytes.text(at, 8), bytes.number(at + 12),
                            std::max(bytes.number(at + 8), bytes.number(at + 16)), bytes.number(at + 20),
                            bytes.number(at + 36)});
    }
    return sections;
}

/// A 64-bit DLL. Any other has no sections.
struct Image : Bytes {
    explicit Image(std::string_view bytes) : Bytes{bytes}, header(number(0x3C) + 4) {
        valid = all.starts_with("MZ") && text(header - 4, 4) == "PE";
        if (valid && number(header + 20, 2) == 0x20B) {
            sections = sections_at(*this, header + 20 + number(header + 16, 2), number(header + 2, 2));
        }
    }

    [[nodiscard]] const Section* section_of(Number address) const {
        const auto found = std::ranges::find_if(
            sections, [&](const Section& one) { return address >= one.address && address - one.address < one.size; });
        return found == sections.end() ? nullptr : &*found;
    }
    [[nodiscard]] Number offset_of(Number address) const {
        const Section* section = section_of(address);
        return section == nullptr ? all.size() : section->offset + address - section->address;
    }
    /// The address of the exports (0) or the imports (1), and its size.
    [[nodiscard]] std::pair<Number, Number> directory(Number index) const {
        return {number(header + 132 + 8 * index), number(header + 136 + 8 * index)};
    }

    Number header;
    bool valid = false;
    std::vector<Section> sections;
};

std::string little_endian(Number value, Number size) {
    std::string bytes;
    for (; bytes.size() < size; value >>= 8U) {
        bytes += static_cast<char>(value & 0xFFU);
    }
    return bytes;
}

} // namespace

std::string arch_of(std::string_view image) {
    const Image file(image);
    const Number machine = file.number(file.header, 2);
    return !file.valid ? "" : machine == x86_64 ? "x86_64" : machine == aarch64 ? "aarch64" : "other";
}

std::vector<Symbol> exports_of(std::string_view dll) {
    const Image image(dll);
    const auto [start, size] = image.directory(0);
    const Number table = image.offset_of(start);
    const Number addresses = image.offset_of(image.number(table + 28));
    const Number names = image.offset_of(image.number(table + 32));
    const Number ordinals = image.offset_of(image.number(table + 36));
    std::vector<Symbol> symbols;
    for (Number index = 0; index < std::min<Number>(image.number(table + 24), 65536); ++index) {
        const Number address = image.number(addresses + 4 * image.number(ordinals + 2 * index, 2));
        const Section* section = image.section_of(address);
        const bool forwarded = address >= start && address - start < size;
        if (std::string name = image.text(image.offset_of(image.number(names + 4 * index))); !name.empty()) {
            symbols.push_back(
                {std::move(name), !forwarded && section != nullptr && (section->flags & executable_flag) == 0});
        }
    }
    return symbols;
}

std::vector<Symbol> plain_definitions_of(std::string_view object) {
    const Bytes bytes{object};
    // /bigobj has a longer header, and wider section numbers.
    const bool big = bytes.number(0) == 0xFFFF0000 && bytes.number(4, 2) == 2;
    if (const Number machine = bytes.number(big ? 6 : 0, 2); machine != x86_64 && machine != aarch64) {
        return {};
    }
    const std::vector<Section> sections =
        sections_at(bytes, big ? 56 : 20, big ? bytes.number(44) : bytes.number(2, 2));
    const Number record = big ? 20 : 18;
    const Number first = bytes.number(big ? 48 : 8);
    const Number strings = std::min(first + record * bytes.number(big ? 52 : 12), object.size());
    Strings directives;
    for (const Section& section : sections) {
        append(directives,
               split(section.name == ".drectve" ? bytes.text(section.offset, section.size) : "", " :,\"")); // /EXPORT:f
    }

    constexpr Number external = 2;
    constexpr Number no_duplicates = 1;
    std::map<Number, Number> selections;
    std::vector<Symbol> symbols;
    for (Number at = first; at < strings; at += record * (1 + bytes.number(at + record - 1, 1))) {
        const Number index = bytes.number(at + 12, record - 16) - 1;
        if (index >= sections.size()) {
            continue;
        }
        // A section's first symbol says whether many objects may define it, as they do a header's inline function.
        const Number selection = selections.emplace(index, bytes.number(at + record + 14, 1)).first->second;
        const Number flags = sections[index].flags;
        std::string name = bytes.number(at) == 0 ? bytes.text(strings + bytes.number(at + 4)) : bytes.text(at, 8);
        if (bytes.number(at + record - 2, 1) == external &&
            ((flags & comdat_flag) == 0 || selection == no_duplicates) && is_plain(name, "") &&
            !name.starts_with("__") && name != "DllMain" && !has(directives, name)) {
            symbols.push_back({std::move(name), (flags & executable_flag) == 0});
        }
    }
    return symbols;
}

std::string module_definition(const std::string& dll, const std::vector<Symbol>& exports) {
    std::string text = (dll.empty() ? "" : "LIBRARY " + in_quotes(dll) + "\n") + "EXPORTS\n";
    for (const Symbol& symbol : exports) {
        // In quotes, so that a function may be called DATA or NAME.
        text += in_quotes(symbol.name) + (symbol.data ? " DATA\n" : "\n");
    }
    return text;
}

Strings dlls_behind(std::string_view library) {
    // Microsoft's short form and MinGW's long one both hold the name as a string of its own.
    using namespace std::string_view_literals;
    Strings names;
    for (const std::string_view ending : {".dll\0"sv, ".DLL\0"sv}) {
        for (Number at = library.find(ending); at != std::string_view::npos; at = library.find(ending, at + 1)) {
            Number first = at;
            while (first > 0 && is_plain(library.substr(first - 1, 1), ".-+")) {
                --first;
            }
            append_new(names, {std::string(library.substr(first, at + 4 - first))});
        }
    }
    return names;
}

std::string run_path_object(const Strings& folders, const std::string& arch) {
    constexpr Number read_only_data = 0x40100040;
    constexpr Number start = 20 + section_size;
    const std::string text = join(folders, "\n") + '\0';
    const std::string header = little_endian(arch == "aarch64" ? aarch64 : x86_64, 2) + little_endian(1, 6) +
                               little_endian(start + text.size(), 12);
    const std::string section = std::string(run_path_section) + little_endian(0, 9) + little_endian(text.size(), 4) +
                                little_endian(start, 16) + little_endian(read_only_data, 4);
    return header + section + text + little_endian(4, 4); // No symbols, and an empty table of their names.
}

Needs needs_of(std::string_view dll) {
    const Image image(dll);
    Needs needs;
    for (Number at = image.offset_of(image.directory(1).first); image.number(at + 12) != 0; at += 20) {
        needs.dlls.push_back(image.text(image.offset_of(image.number(at + 12))));
    }
    for (const Section& section : image.sections) {
        append(needs.folders, lines_of(section.name == run_path_section ? image.text(section.offset) : ""));
    }
    return needs;
}

} // namespace kbuild::pe
