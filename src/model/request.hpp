// A Spec, checked and with its paths relative to one root, so that a copy of its folder asks the same thing.
#pragma once

#include "build/plan.hpp"

namespace kbuild {

/// The parts of a request by name, each as a digest in hexadecimal.
using Fields = std::map<std::string, std::string>;
/// "axpy.cpp changed", and so on.
Strings differences(const Fields& before, const Fields& after);

class Request {
public:
    /// Throws if the Spec is invalid. Whether its files exist is left to `validate_files`.
    explicit Request(const Spec& given);

    /// Each part of what was asked, under a name fit for `--explain`. Together they are the request's id.
    /// Bundles store them, so a request must keep its fields from release to release.
    [[nodiscard]] Fields fields(Context& context) const;
    void validate_files() const;
    [[nodiscard]] bool uses(Language language) const;
    [[nodiscard]] Location origin(const std::string& text) const;

    const Spec& spec;
    std::string name;
    std::string root;
    std::vector<Unit> units;
    Strings include_dirs;
    Tree headers;
};

/// The module that a module's `check` is built as.
Spec check_spec(const Spec& module);

/// Nothing for a name that is not a source's.
std::optional<Language> language_of(const std::string& name);

} // namespace kbuild
