// Notices when a process comes to hold two of a library that it should hold one of, such as a BLAS.
#pragma once

#include "build/context.hpp"
#include "runtime/code.hpp"

namespace kbuild {

class LibraryConflicts {
public:
    /// `symbols` gives, for each such Library, a symbol that every copy of it has.
    void report(const Workshop& workshop, const std::string& module, const std::map<std::string, std::string>& symbols,
                const std::shared_ptr<const Module::Code>& code);

private:
    struct Holder {
        std::string module;
        const void* address = nullptr;
    };
    std::mutex mutex_;
    std::map<std::string, Holder> first_;
};

} // namespace kbuild
