// The offsets are those of Microsoft's "PE Format".
#include "platform/pe.hpp"

#include <map>

namespace kbuild::pe {
namespace {

using Number = std::size_t;

constexpr Number x86_64 = 0x8664;
constexpr Number aarch64 = 0xAA64;
constexpr Number file_header_size = 20;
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
            value |= Number{static_cast<unsigned char>(byte)} << shift;
            shift += 8;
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
        sections.push_back(
            {.name = bytes.text(at, 8),
             .address = bytes.number(at + 12),
             .size = std::max(bytes.number(at + 8), bytes.number(at + 16)), // In memory, and in the file.
             .offset = bytes.number(at + 20),
             .flags = bytes.number(at + 36)});
    }
    return sections;
}

enum class Directory : Number { exports = 0, imports = 1 };

/// A 64-bit DLL. Any other has no sections.
struct Image : Bytes {
    explicit Image(std::string_view bytes) : Bytes{bytes} {
        constexpr Number magic_of_64_bits = 0x20B;
        const Number signature = number(0x3C);
        header = signature + 4;
        valid = all.starts_with("MZ") && text(signature, 4) == "PE";
        const Number optional_header = header + file_header_size;
        if (valid && number(optional_header, 2) == magic_of_64_bits) {
            const Number section_count = number(header + 2, 2);
            const Number optional_header_size = number(header + 16, 2);
            sections = sections_at(*this, optional_header + optional_header_size, section_count);
        }
    }

    [[nodiscard]] const Section* section_of(Number address) const {
        for (const Section& section : sections) {
            if (address >= section.address && address - section.address < section.size) {
                return &section;
            }
        }
        return nullptr;
    }
    /// Gives the place in the file of an address in memory. One that is in no section gives the end of the file.
    [[nodiscard]] Number offset_of(Number address) const {
        const Section* section = section_of(address);
        if (section == nullptr) {
            return all.size();
        }
        return section->offset + address - section->address;
    }
    /// Gives the table's address and its size.
    [[nodiscard]] std::pair<Number, Number> directory(Directory which) const {
        const Number entry = header + file_header_size + 112 + 8 * static_cast<Number>(which);
        return {number(entry), number(entry + 4)};
    }

    Number header = 0;
    bool valid = false;
    std::vector<Section> sections;
};

struct ObjectHeader {
    Number machine;
    Number first_section;
    Number section_count;
    Number first_symbol;
    Number symbol_count;
    Number symbol_size;
};

ObjectHeader object_header_of(const Bytes& bytes) {
    // /bigobj has a longer header, and wider section numbers in its symbols.
    const bool is_big = bytes.number(0) == 0xFFFF0000 && bytes.number(4, 2) == 2;
    if (is_big) {
        return {.machine = bytes.number(6, 2),
                .first_section = 56,
                .section_count = bytes.number(44),
                .first_symbol = bytes.number(48),
                .symbol_count = bytes.number(52),
                .symbol_size = 20};
    }
    return {.machine = bytes.number(0, 2),
            .first_section = file_header_size,
            .section_count = bytes.number(2, 2),
            .first_symbol = bytes.number(8),
            .symbol_count = bytes.number(12),
            .symbol_size = 18};
}

/// Gives the words of the object's options for the linker. "/EXPORT:f" among them exports f.
Strings directives_of(const Bytes& bytes, const std::vector<Section>& sections) {
    Strings words;
    for (const Section& section : sections) {
        if (section.name == ".drectve") {
            append(words, split(bytes.text(section.offset, section.size), " :,\""));
        }
    }
    return words;
}

/// A name of up to eight bytes stands in the symbol itself, and a longer one in the table of strings.
std::string symbol_name(const Bytes& bytes, Number symbol, Number strings) {
    if (bytes.number(symbol) == 0) {
        return bytes.text(strings + bytes.number(symbol + 4));
    }
    return bytes.text(symbol, 8);
}

/// Mangled names, the compiler's own and the DLL's entry point are not for export.
bool is_exportable(const std::string& name) {
    return is_plain(name, "") && !name.starts_with("__") && name != "DllMain";
}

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
    if (!file.valid) {
        return "";
    }
    switch (file.number(file.header, 2)) {
    case x86_64:
        return "x86_64";
    case aarch64:
        return "aarch64";
    default:
        return "other";
    }
}

std::vector<Symbol> exports_of(std::string_view dll) {
    const Image image(dll);
    const auto [start, size] = image.directory(Directory::exports);
    const Number table = image.offset_of(start);
    const Number addresses = image.offset_of(image.number(table + 28));
    const Number names = image.offset_of(image.number(table + 32));
    const Number ordinals = image.offset_of(image.number(table + 36));
    constexpr Number most_exports = 65536;
    const Number count = std::min(image.number(table + 24), most_exports);
    std::vector<Symbol> symbols;
    for (Number index = 0; index < count; ++index) {
        const Number address = image.number(addresses + 4 * image.number(ordinals + 2 * index, 2));
        const Section* section = image.section_of(address);
        const bool forwarded = address >= start && address - start < size;
        if (std::string name = image.text(image.offset_of(image.number(names + 4 * index))); !name.empty()) {
            const bool is_data = !forwarded && section != nullptr && (section->flags & executable_flag) == 0;
            symbols.push_back({.name = std::move(name), .data = is_data});
        }
    }
    return symbols;
}

std::vector<Symbol> plain_definitions_of(std::string_view object) {
    const Bytes bytes{object};
    const ObjectHeader header = object_header_of(bytes);
    if (header.machine != x86_64 && header.machine != aarch64) {
        return {};
    }
    const std::vector<Section> sections = sections_at(bytes, header.first_section, header.section_count);
    const Strings directives = directives_of(bytes, sections);
    const Number strings = std::min(header.first_symbol + header.symbol_size * header.symbol_count, object.size());

    constexpr Number external = 2;
    constexpr Number no_duplicates = 1;
    std::map<Number, Number> selections;
    std::vector<Symbol> symbols;
    for (Number next = header.first_symbol; next < strings;) {
        const Number symbol = next;
        const Number end = symbol + header.symbol_size;
        const Number storage_class = bytes.number(end - 2, 1);
        const Number extra_records = bytes.number(end - 1, 1);
        next = end + extra_records * header.symbol_size;
        // Sections count from 1. An undefined symbol has 0, which wraps to an index that no section has.
        const Number index = bytes.number(symbol + 12, header.symbol_size - 16) - 1;
        if (index >= sections.size()) {
            continue;
        }
        // A section's first symbol says whether many objects may define it, as they do a header's inline function.
        selections.emplace(index, bytes.number(end + 14, 1));
        const Number flags = sections[index].flags;
        const bool is_unique = (flags & comdat_flag) == 0 || selections.at(index) == no_duplicates;
        std::string name = symbol_name(bytes, symbol, strings);
        if (storage_class == external && is_unique && is_exportable(name) && !has(directives, name)) {
            symbols.push_back({.name = std::move(name), .data = (flags & executable_flag) == 0});
        }
    }
    return symbols;
}

std::string module_definition(const std::string& dll, const std::vector<Symbol>& exports) {
    std::string text;
    if (!dll.empty()) {
        text = "LIBRARY " + in_quotes(dll) + "\n";
    }
    text += "EXPORTS\n";
    for (const Symbol& symbol : exports) {
        // The name is quoted, so that a function may be called DATA or NAME.
        text += in_quotes(symbol.name);
        if (symbol.data) {
            text += " DATA";
        }
        text += "\n";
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
    constexpr Number start = file_header_size + section_size;
    const std::string text = join(folders, "\n") + '\0';
    // Each number is padded with the fields after it that stay zero. The header gives the machine, one section, and
    // the place of the symbols. The section gives its name, size, place and flags.
    const std::string header = little_endian(arch == "aarch64" ? aarch64 : x86_64, 2) + little_endian(1, 6) +
                               little_endian(start + text.size(), 12);
    const std::string section = std::string(run_path_section) + little_endian(0, 9) + little_endian(text.size(), 4) +
                                little_endian(start, 16) + little_endian(read_only_data, 4);
    return header + section + text + little_endian(4, 4); // No symbols, and an empty table of their names.
}

Needs needs_of(std::string_view dll) {
    const Image image(dll);
    Needs needs;
    constexpr Number import_size = 20;
    constexpr Number name_field = 12;
    const Number table = image.offset_of(image.directory(Directory::imports).first);
    for (Number at = table; image.number(at + name_field) != 0; at += import_size) {
        needs.dlls.push_back(image.text(image.offset_of(image.number(at + name_field))));
    }
    for (const Section& section : image.sections) {
        if (section.name == run_path_section) {
            append(needs.folders, lines_of(image.text(section.offset)));
        }
    }
    return needs;
}

} // namespace kbuild::pe
