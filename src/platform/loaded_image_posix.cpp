#include "platform/loaded_image.hpp"

#include "platform/files.hpp"
#include "platform/fork_gate.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include <dlfcn.h>
#ifdef __linux__
#include <link.h>
#endif

namespace kbuild {
namespace {

void* reopen(const std::string& name, int flags) {
    const ForkGate gate;
    void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD | flags);
    if (handle == nullptr) {
        dlerror(); // The host must not find this error as its own.
        return nullptr;
    }
    dlclose(handle);
    return handle;
}

#ifdef __linux__

using Symbol = ElfW(Sym);

/// The dynamic section of a loaded ELF library.
class DynamicSection {
public:
    explicit DynamicSection(void* handle) {
        if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map_)) != 0) {
            return;
        }
        names_ = table<char>(DT_STRTAB);
        symbols_ = table<Symbol>(DT_SYMTAB);
        gnu_hash_ = table<std::uint32_t>(DT_GNU_HASH);
        if (const auto* hash = table<std::uint32_t>(DT_HASH); hash != nullptr && gnu_hash_ == nullptr) {
            unhashed_ = hash[1];
        } else if (gnu_hash_ != nullptr && std::ranges::any_of(buckets(), [](auto first) { return first != 0; })) {
            // The GNU table leaves out the imports, which come first. If it is empty, it does not say how many.
            unhashed_ = gnu_hash_[1];
        }
    }

    [[nodiscard]] bool is_readable() const { return names_ != nullptr && symbols_ != nullptr && unhashed_ > 0; }

    [[nodiscard]] LoadedImage image() const {
        LoadedImage image;
        for (const Symbol& symbol : std::span(symbols_, unhashed_)) {
            if (symbol.st_shndx == SHN_UNDEF && symbol.st_name != 0) {
                image.imports.emplace_back(names_ + symbol.st_name);
            }
        }
        for (const auto* entry = map_->l_ld; entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == DT_NEEDED) {
                image.needs.emplace_back(names_ + entry->d_un.d_val);
            }
        }
        return image;
    }

    /// dlsym cannot tell this, since it also searches the libraries that this one needs.
    [[nodiscard]] bool defines(std::string_view name) const {
        return std::ranges::any_of(candidates(name), [&](const Symbol& symbol) {
            return symbol.st_shndx != SHN_UNDEF && name == names_ + symbol.st_name;
        });
    }

private:
    template <class Item> [[nodiscard]] const Item* table(int tag) const {
        for (const auto* entry = map_->l_ld; entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag != tag) {
                continue;
            }
            // Some loaders turn these offsets into addresses, and some leave them.
            auto address = entry->d_un.d_ptr;
            if (address < map_->l_addr) {
                address += map_->l_addr;
            }
            return reinterpret_cast<const Item*>(address); // NOLINT(performance-no-int-to-ptr)
        }
        return nullptr;
    }

    /// They follow four words of heading and a Bloom filter.
    [[nodiscard]] std::span<const std::uint32_t> buckets() const {
        return {gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(void*) / sizeof(std::uint32_t)), gnu_hash_[0]};
    }

    /// The symbols among which a definition of `name` must be.
    [[nodiscard]] std::span<const Symbol> candidates(std::string_view name) const {
        if (gnu_hash_ == nullptr) {
            return {symbols_, unhashed_};
        }
        std::uint32_t hash = 5381;
        for (const char letter : name) {
            hash = hash * 33 + static_cast<unsigned char>(letter);
        }
        const std::uint32_t first = buckets()[hash % buckets().size()];
        if (first == 0) {
            return {};
        }
        // The lowest bit marks the last symbol of a bucket.
        const std::uint32_t* chain = buckets().data() + buckets().size() + (first - unhashed_);
        std::size_t count = 1;
        while ((chain[count - 1] & 1U) == 0) {
            ++count;
        }
        return {symbols_ + first, count};
    }

    link_map* map_ = nullptr;
    const char* names_ = nullptr;
    const Symbol* symbols_ = nullptr;
    const std::uint32_t* gnu_hash_ = nullptr;
    std::size_t unhashed_ = 0; ///< How many symbols come before those that the GNU table holds.
};

#endif

} // namespace

#ifdef __linux__

std::optional<LoadedImage> read_image(void* handle) {
    const DynamicSection section(handle);
    if (!section.is_readable()) {
        return std::nullopt;
    }
    return section.image();
}

bool image_defines(void* handle, const char* symbol) {
    const DynamicSection section(handle);
    return section.is_readable() && section.defines(symbol);
}

#else

std::optional<LoadedImage> read_image(void* /*handle*/) { return std::nullopt; }

bool image_defines(void* /*handle*/, const char* /*symbol*/) { return false; }

#endif

void* find_image(const std::string& name) { return reopen(name, 0); }

void pin_image(const std::string& name) { reopen(name, RTLD_NODELETE); }

bool holds_replaced_image(const std::string& path) {
    constexpr std::size_t most_bytes = 1U << 22U;
    return contains(read_start("/proc/self/maps", most_bytes), " " + real_path(path) + " (deleted)\n");
}

} // namespace kbuild
