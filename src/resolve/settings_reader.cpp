#include "resolve/settings_reader.hpp"

namespace kbuild {

ReadVariable SettingsReader::variables() const {
    return [this](const std::string& name) { return variables_.get(name); };
}

std::optional<TomlValue> SettingsReader::demanded(const std::string& key, Observer& observer) const {
    observer.profile_table(key.substr(0, key.find('.')));
    observer.profile_table("variables");
    return profile.demanded(key, variables_of(observer));
}

std::optional<TomlValue> SettingsReader::get(const std::string& key, Observer& observer) const {
    if (std::optional<TomlValue> value = demanded(key, observer)) {
        return value;
    }
    return profile.get(key, variables());
}

std::string SettingsReader::text(const std::string& key, Observer& observer) const {
    return get(key, observer).value_or(TomlValue{}).text;
}

Strings SettingsReader::list(const std::string& key, Observer& observer) const {
    Strings texts;
    const TomlValue list = get(key, observer).value_or(TomlValue{});
    for (const TomlValue& item : list.items) {
        if (const std::optional<std::string> text = profile.try_expand(item.text, variables_of(observer))) {
            texts.push_back(*text);
        }
    }
    return texts;
}

} // namespace kbuild
