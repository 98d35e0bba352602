#include "toolchains/formats/elf_library.hpp"

#include "toolchains/formats/binary_file.hpp"

#include <cstring>

namespace kbuild {
namespace {

/// The layout of Elf64_Phdr.
struct ElfSegment {
    enum class Type : std::uint32_t { loaded = 1, dynamic = 2, interpreter = 3 };

    Type type;
    std::uint32_t flags;
    std::uint64_t offset;
    std::uint64_t address;
    std::uint64_t physical_address;
    std::uint64_t file_size;
    std::uint64_t memory_size;
    std::uint64_t alignment;
};

/// The layout of Elf64_Dyn.
struct ElfEntry {
    enum class Tag : std::uint64_t {
        end = 0,
        needed = 1,
        names = 5,
        names_size = 10,
        old_run_path = 15,
        run_path = 29,
        more_flags = 0x6FFFFFFB,
    };

    Tag tag;
    std::uint64_t value;
};

/// This reads segments and not sections, since a library need not have sections.
class DynamicTable {
public:
    explicit DynamicTable(const std::string& path) : file_(path) {
        constexpr std::uint16_t shared_object = 3;
        if (file_.bytes(0, 6) != "\177ELF\2\1" || file_.field<std::uint16_t>(16) != shared_object) {
            return;
        }
        segments_ = records<ElfSegment>(file_.field<std::uint64_t>(32), file_.field<std::uint16_t>(56));
        for (const ElfSegment& segment : segments_) {
            if (segment.type == ElfSegment::Type::dynamic) {
                entries_ = records<ElfEntry>(segment.offset, segment.file_size / sizeof(ElfEntry));
            }
        }
        entries_.erase(std::ranges::find(entries_, ElfEntry::Tag::end, &ElfEntry::tag), entries_.end());
    }

    /// A position-independent program has a library's type. It names a loader, or if it is static, it has a flag.
    [[nodiscard]] bool is_of_library() const {
        constexpr std::uint64_t program_flag = 0x8000000;
        const auto loader = std::ranges::find(segments_, ElfSegment::Type::interpreter, &ElfSegment::type);
        return !entries_.empty() && loader == segments_.end() &&
               (value_of(ElfEntry::Tag::more_flags) & program_flag) == 0;
    }

    [[nodiscard]] Strings texts_of(ElfEntry::Tag tag) const {
        Strings texts;
        for (const ElfEntry& entry : entries_) {
            if (entry.tag == tag) {
                texts.push_back(text_at(names_offset() + entry.value));
            }
        }
        return texts;
    }

    [[nodiscard]] std::string all_names() const {
        constexpr std::uint64_t most_bytes = 1U << 28U;
        return file_.bytes(names_offset(), std::min(value_of(ElfEntry::Tag::names_size), most_bytes));
    }

private:
    template <class Record> [[nodiscard]] std::vector<Record> records(std::uint64_t offset, std::uint64_t count) const {
        constexpr std::uint64_t most_records = 1U << 16U;
        const std::string bytes = file_.bytes(offset, std::min(count, most_records) * sizeof(Record));
        std::vector<Record> all(bytes.size() / sizeof(Record));
        if (!all.empty()) {
            std::memcpy(all.data(), bytes.data(), all.size() * sizeof(Record));
        }
        return all;
    }

    [[nodiscard]] std::uint64_t value_of(ElfEntry::Tag tag) const {
        const auto found = std::ranges::find(entries_, tag, &ElfEntry::tag);
        if (found == entries_.end()) {
            return 0;
        }
        return found->value;
    }

    [[nodiscard]] std::uint64_t names_offset() const {
        const std::uint64_t address = value_of(ElfEntry::Tag::names);
        for (const ElfSegment& segment : segments_) {
            const bool holds_it = address >= segment.address && address - segment.address < segment.file_size;
            if (segment.type == ElfSegment::Type::loaded && holds_it) {
                return segment.offset + (address - segment.address);
            }
        }
        return 0;
    }

    [[nodiscard]] std::string text_at(std::uint64_t offset) const {
        constexpr std::size_t piece_bytes = 256;
        std::string text;
        while (true) {
            const std::string piece = file_.bytes(offset + text.size(), piece_bytes);
            const std::string part = piece.substr(0, piece.find('\0'));
            text += part;
            if (part.size() < piece_bytes) {
                return text;
            }
        }
    }

    BinaryFile file_;
    std::vector<ElfSegment> segments_;
    std::vector<ElfEntry> entries_;
};

} // namespace

std::optional<ElfLibrary> read_elf_library(const std::string& path) {
    const DynamicTable table(path);
    if (!table.is_of_library()) {
        return std::nullopt;
    }
    ElfLibrary library{.needs = table.texts_of(ElfEntry::Tag::needed)};
    for (const ElfEntry::Tag tag : {ElfEntry::Tag::old_run_path, ElfEntry::Tag::run_path}) {
        for (std::string folders : table.texts_of(tag)) {
            folders = replace_all(folders, "${ORIGIN}", "$ORIGIN");
            for (const std::string& folder : split(folders, ":")) {
                library.run_path.push_back(replace_all(folder, "$ORIGIN", parent_of(path)));
            }
        }
    }
    return library;
}

bool elf_library_mentions(const std::string& path, std::string_view start) {
    return contains(DynamicTable(path).all_names(), '\0' + std::string(start));
}

} // namespace kbuild
