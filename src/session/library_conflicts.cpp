#include "session/library_conflicts.hpp"

#include "platform/dynamic_library.hpp"
#include "support/text.hpp"

namespace kbuild {
namespace {

/// A library may stay loaded after the last module that used it has gone.
bool is_still_loaded(const std::string& symbol, const void* address) {
    const std::string library = library_of(address);
    return !library.empty() && DynamicLibrary(library).symbol(symbol) == address;
}

} // namespace

void LibraryConflicts::report(const Events& events, const std::string& module,
                              const std::map<std::string, std::string>& symbols, const LoadedCode& code) {
    for (const auto& [library, symbol] : symbols) {
        const void* own = code.symbol(symbol);
        if (own == nullptr) {
            continue;
        }
        const auto tell = [&, &name = library](const std::string& who, const void* other, const std::string& effect) {
            events.note("module " + in_quotes(module) + " was built for the " + name + " in " + library_of(own) +
                        ", but " + who + " brought " + library_of(other) + effect);
        };
        if (const void* global = global_symbol(symbol); global != nullptr && global != own) {
            tell("this program", global, ", which will answer its calls");
        }
        const std::lock_guard guard(mutex_);
        FirstUser& first = first_users_[symbol];
        if (first.address == own) {
            continue;
        }
        if (first.address != nullptr && is_still_loaded(symbol, first.address)) {
            tell("module " + in_quotes(first.module), first.address, ", so this process now holds both");
        } else {
            first = {module, own};
        }
    }
}

} // namespace kbuild
