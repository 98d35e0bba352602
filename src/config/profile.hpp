// What is true of one machine.
#pragma once

#include "config/document.hpp"
#include "model/registry.hpp"
#include "platform/host.hpp"

#include <mutex>

namespace kbuild {

/// Reads an environment variable. It is passed in, so that a caller can record which ones mattered.
using ReadVariable = std::function<std::string(const std::string&)>;

class Profile {
public:
    /// Reads and validates the user's files and settings. The bundled profile is read only when needed.
    Profile(const Options& options, const Variables& variables, const Registry& registry);

    /// Gives the value in force: that of a setting, the user's profile, the environment, then the bundled profile.
    [[nodiscard]] std::optional<TomlValue> get(const std::string& key, const ReadVariable& variable) const;
    /// Gives the value only if the user asked for it. The bundled profile does not count.
    [[nodiscard]] std::optional<TomlValue> demanded(const std::string& key, const ReadVariable& variable) const;
    /// Gives the settings and the user's files, merged.
    [[nodiscard]] const TomlValue& user() const { return user_; }
    /// Changes whenever what the user wrote under a top-level key does.
    [[nodiscard]] std::string fingerprint(const std::string& key) const;
    [[nodiscard]] std::vector<Setting> settings(const ReadVariable& variable) const;

    /// Replaces ${NAME} from [variables] or the environment, and a leading ~. Gives nothing if a name is unset.
    [[nodiscard]] std::optional<std::string> try_expand(const std::string& text, const ReadVariable& variable) const;
    /// Does the same, but throws at the value's line if a name is unset.
    [[nodiscard]] std::string expand(const TomlValue& setting, const ReadVariable& variable) const;
    /// Gives the value as an expanded and absolute path.
    [[nodiscard]] std::string path(const TomlValue& setting, const ReadVariable& variable) const;
    /// Does the same for a folder that must exist.
    [[nodiscard]] std::string folder(const TomlValue& setting, const ReadVariable& variable) const;

    /// Gives the user's files, nearest first. The folder `libraries/` beside each is searched.
    [[nodiscard]] const Strings& files() const { return files_; }
    /// Gives the file that was asked for, as a worker should be given it.
    [[nodiscard]] const std::string& choice() const { return choice_; }

private:
    struct Expansion {
        Strings open; ///< The variables being expanded.
        std::string unset;
        int steps = 0;
    };

    void load_with_parents(const TomlValue& asker, const Variables& variables, const Schema& schema);
    void load(const std::string& name, const TomlValue& asker, const Schema& schema);
    [[nodiscard]] std::optional<TomlValue> from_environment(const std::string& key, const ReadVariable& variable) const;
    [[nodiscard]] const TomlValue& bundled() const;
    std::optional<std::string> value_of(const std::string& name, std::size_t preceding, const ReadVariable& variable,
                                        Expansion& state) const;
    std::optional<std::string> substitute(const std::string& text, const ReadVariable& variable,
                                          Expansion& state) const;

    const Registry& registry_;
    TomlValue user_;
    Strings files_;
    std::string choice_;
    std::string bundled_name_;
    mutable std::once_flag bundled_read_;
    mutable TomlValue bundled_;
};

/// Reads "10 GB", "500MiB" or a number of bytes.
std::uint64_t parse_size(const TomlValue& setting);

} // namespace kbuild
