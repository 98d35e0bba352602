// Reads settings for work that is cached, so that what a setting rests on becomes part of that work's evidence.
#pragma once

#include "cache/evidence.hpp"
#include "config/profile.hpp"

namespace kbuild {

class SettingsReader {
public:
    SettingsReader(const Profile& its_profile, const Variables& variables)
        : profile(its_profile), variables_(variables) {}

    /// Gives the value in force.
    std::optional<TomlValue> get(const std::string& key, Observer& observer) const;
    /// Gives the value only if the user asked for it, in a profile, a setting or the environment.
    std::optional<TomlValue> demanded(const std::string& key, Observer& observer) const;
    /// Gives the text of the value in force, which is empty if there is none.
    std::string text(const std::string& key, Observer& observer) const;
    /// Gives a list, expanded. Items that name an unset variable are dropped.
    Strings list(const std::string& key, Observer& observer) const;

    /// Reads environment variables without a record of having read them.
    [[nodiscard]] ReadVariable variables() const;

    const Profile& profile;

private:
    const Variables& variables_;
};

inline ReadVariable variables_of(Observer& observer) {
    return [&observer](const std::string& name) { return observer.variable(name); };
}

} // namespace kbuild
