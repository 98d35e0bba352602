// A Spec, checked and with its paths relative to one root, so that a copy of its folder asks the same thing.
#pragma once

#include "model/registry.hpp"

namespace kbuild {

/// One source, and its language.
struct Unit {
    Source source;
    Language language = Language::cxx;
};

class Request {
public:
    /// Throws if the Spec is plainly invalid. The checks that a cache hit can do without are left to `validate`.
    Request(const Spec& given, const Registry& registry);

    /// Throws if a file is missing, or if a setting has a value that no compiler takes.
    void validate() const;
    [[nodiscard]] bool uses(Language language) const;
    /// Gives the place where module.toml wrote this source, folder or Library.
    [[nodiscard]] Location origin(const std::string& text) const;

    const Spec& spec;
    std::string name;
    /// Compilers run here and are given relative paths, so __FILE__ is the same in every copy of the folder.
    std::string root;
    std::vector<Unit> units;
    Strings include_dirs;
    std::map<std::string, std::string> headers; ///< Those in memory: name and text.
    /// The back end of its device code. It is null if all its sources are host code.
    const Backend* device_backend = nullptr;

private:
    Language admit(const Source& source);

    const Registry& registry_;
};

/// Gives `Spec::name`, or its default.
std::string name_of_module(const Spec& spec);
/// Gives the module that a module's `check` is built as.
Spec check_spec(const Spec& module);

} // namespace kbuild
