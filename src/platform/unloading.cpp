#include "platform/unloading.hpp"

#include "platform/loaded_image.hpp"

#include <algorithm>
#include <set>

namespace kbuild {
namespace {

/// A module exports this to say that its destructors leave nothing behind.
constexpr const char* unloadable_mark = "kbuild_unloadable";

/// Walks from a module through the libraries that it needs, and pins those that must stay.
class UnloadingWalk {
public:
    explicit UnloadingWalk(const KnownImports& known) : known_(known) {}

    bool must_stay(void* handle) {
        const std::optional<LoadedImage> image = read_image(handle);
        if (!image) {
            return true;
        }
        for (const std::string_view name : image->needs) {
            visit(std::string(name));
        }
        return !std::ranges::all_of(image->imports, [&](std::string_view name) { return is_safe(name); });
    }

private:
    void visit(const std::string& name) {
        // Libraries may need each other. One that is still being judged vouches for nothing.
        if (!visited_.insert(name).second) {
            return;
        }
        void* handle = find_image(name);
        if (handle == nullptr) {
            return;
        }
        if (is_runtime(handle) || must_stay(handle)) {
            pin_image(name);
            staying_.push_back(handle);
        } else {
            unloadable_.push_back(handle);
        }
    }

    [[nodiscard]] bool is_runtime(void* handle) const {
        return std::ranges::any_of(known_.runtime_symbols,
                                   [&](const char* symbol) { return image_defines(handle, symbol); });
    }

    /// An import that none of the libraries defines comes from the host, which may keep anything.
    [[nodiscard]] bool is_safe(std::string_view import) const {
        if (known_.is_harmless(import)) {
            return true;
        }
        const std::string name(import);
        const auto defines_it = [&](void* handle) { return image_defines(handle, name.c_str()); };
        return std::ranges::any_of(unloadable_, defines_it) && std::ranges::none_of(staying_, defines_it);
    }

    const KnownImports& known_;
    std::set<std::string> visited_;
    std::vector<void*> staying_;
    std::vector<void*> unloadable_;
};

} // namespace

void keep_what_may_be_in_use(DynamicLibrary& module, const KnownImports& known) noexcept try {
    if (!UnloadingWalk(known).must_stay(module.handle())) {
        return;
    }
    // A mark in a library that the module needs says nothing of the module. Where images cannot be read, nothing has
    // been pinned, and so the mark is not enough.
    if (!image_defines(module.handle(), unloadable_mark)) {
        module.keep();
    }
} catch (const std::bad_alloc&) {
    module.keep();
}

} // namespace kbuild
