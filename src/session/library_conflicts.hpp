// Notices when a process comes to hold two of a library that it should hold one of, such as a BLAS.
#pragma once

#include "support/events.hpp"

#include <kbuild/backend.hpp>

namespace kbuild {

class LibraryConflicts {
public:
    /// `symbols` gives, for each such Library, a symbol that every copy of it has.
    void report(const Events& events, const std::string& module, const std::map<std::string, std::string>& symbols,
                const LoadedCode& code);

private:
    struct FirstUser {
        std::string module;
        const void* address = nullptr;
    };
    std::mutex mutex_;
    std::map<std::string, FirstUser> first_users_; ///< The key is the symbol.
};

} // namespace kbuild
