// The functions of Profile that replace ${NAME} in a value, and that turn a value into a path.
#include "config/profile.hpp"
#include "platform/working_folder.hpp"

namespace kbuild {

/// Gives the expanded value of a name from [variables] or else from the environment, or nothing if it is not set.
/// `preceding` is the size of the text that the value will follow.
std::optional<std::string> Profile::value_of(const std::string& name, std::size_t preceding,
                                             const ReadVariable& variable, Expansion& state) const {
    const TomlValue* defined = nullptr;
    if (const TomlValue* table = user_.child("variables")) {
        defined = table->child(name);
    }
    if (defined == nullptr) {
        std::string value = variable(name);
        if (value.empty()) {
            state.unset = name;
            return std::nullopt;
        }
        return value;
    }
    if (has(state.open, name)) {
        defined->fail("variables refer to each other in a cycle: " + join(state.open, " -> ") + " -> " + name,
                      "give one of them a plain value");
    }
    if (++state.steps > 1000) {
        defined->fail("this takes over 1000 variables to expand", "write some of them out");
    }
    state.open.push_back(name);
    std::optional<std::string> value = substitute(defined->text, variable, state);
    state.open.pop_back();
    if (value && preceding + value->size() > 65536) {
        defined->fail("variable " + name + " expands to over 64 KB", "shorten it, or the variables that it names");
    }
    return value;
}

std::optional<std::string> Profile::substitute(const std::string& text, const ReadVariable& variable,
                                               Expansion& state) const {
    if (text == "~" || text.starts_with("~/")) {
        return substitute("${HOME}" + text.substr(1), variable, state);
    }
    std::string result;
    std::string_view rest = text;
    while (!rest.empty()) {
        if (rest.starts_with("$$")) {
            result += '$';
            rest.remove_prefix(2);
        } else if (rest.starts_with("${") && contains(rest, "}")) {
            const std::size_t close = rest.find('}');
            const std::string name(rest.substr(2, close - 2));
            const std::optional<std::string> value = value_of(name, result.size(), variable, state);
            if (!value) {
                return std::nullopt;
            }
            result += *value;
            rest.remove_prefix(close + 1);
        } else {
            result += rest.front();
            rest.remove_prefix(1);
        }
    }
    return result;
}

std::optional<std::string> Profile::try_expand(const std::string& text, const ReadVariable& variable) const {
    Expansion state;
    return substitute(text, variable, state);
}

std::string Profile::expand(const TomlValue& setting, const ReadVariable& variable) const {
    Expansion state;
    std::optional<std::string> text = substitute(setting.text, variable, state);
    if (!text) {
        setting.fail("the variable " + state.unset + " is not set", "set it in the environment or under [variables]");
    }
    return std::move(*text);
}

std::string Profile::path(const TomlValue& setting, const ReadVariable& variable) const {
    return absolute_path(path_in(setting.base, expand(setting, variable)));
}

std::string Profile::folder(const TomlValue& setting, const ReadVariable& variable) const {
    std::string folder = path(setting, variable);
    if (stamp_of(folder).is_folder()) {
        return folder;
    }
    std::string missing = folder;
    while (!parent_of(missing).empty() && !stamp_of(parent_of(missing)).exists()) {
        missing = parent_of(missing);
    }
    std::string help = "create it, or correct the path";
    if (const std::optional<std::string> likely = nearest(name_of(missing), list_folder(parent_of(missing)))) {
        help = "in " + parent_of(missing) + ", " + did_you_mean(*likely);
    }
    setting.fail("the folder " + folder + " does not exist", help);
}

} // namespace kbuild
