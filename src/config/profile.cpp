#include "config/profile.hpp"

#include "config/decimal.hpp"
#include "config/profile_schema.hpp"
#include "config/secrets.hpp"
#include "platform/working_folder.hpp"
#include "support/embedded.hpp"

namespace kbuild {
namespace {

/// Pairs of a key and an environment variable that stands for it.
using SettingVariables = std::vector<std::pair<std::string, std::string>>;

/// The variables that stand for kbuild's own keys. Back ends name more.
const SettingVariables& usual_variables() {
    static const SettingVariables pairs{
        {"cache.dir", "KBUILD_CACHE_DIR"},
        {"cache.read_only", "KBUILD_CACHE_READ_ONLY"},
        {"cache.shared.key", key_variable},
        {"cache.shared.password", password_variable},
        {"jobs", "MAX_JOBS"},
    };
    return pairs;
}

std::vector<const SettingVariables*> all_setting_variables(const Registry& registry) {
    std::vector<const SettingVariables*> lists{&usual_variables()};
    for (const auto& backend : registry.backends()) {
        lists.push_back(&backend->traits().setting_variables);
    }
    return lists;
}

/// The variables whose flags are added to the profile's, and so stand for no key.
constexpr const char* flag_variables[] = {"CPPFLAGS", "CFLAGS", "CXXFLAGS", "LDFLAGS"};

/// The folder that relative paths in settings start from. If it has been deleted, only the use of one is an error.
std::string base_of_settings() { return try_working_folder().value_or(""); }

/// This stands for the file in the location of a value that came from `Options::settings`.
constexpr const char* setting_origin = "--set";

/// Gives the ways to read the value of a setting, in order: as TOML, as text, and as a list that is split at commas.
Strings readings_of(const std::string& value) {
    if (value.starts_with('[') || value.starts_with('{')) {
        return {value};
    }
    Strings items;
    for (const std::string& item : split(value, ",")) {
        items.push_back(toml_string(std::string(trim(item))));
    }
    return {value, toml_string(value), "[" + join(items, ", ") + "]"};
}

/// Parses "key=value", taking the first reading of the value that suits the key.
TomlValue parse_setting(const std::string& setting, const Schema& schema) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || trim(setting.substr(0, equals)).empty()) {
        const std::string shown = setting.starts_with("cache.shared") ? "cache.shared..." : setting;
        throw Error(Fault::usage, "the setting " + in_quotes(shown) + " is not KEY=VALUE",
                    "write, say, compiler.cxx=g++");
    }
    const Strings readings = readings_of(std::string(trim(setting.substr(equals + 1))));
    std::optional<Error> failure;
    for (std::size_t index = 0; index < readings.size(); ++index) {
        try {
            TomlValue document = parse_document(setting.substr(0, equals) + " = " + readings[index], setting_origin,
                                                base_of_settings(), true);
            validate(document, schema);
            return document;
        } catch (const Error& error) {
            // The reading as a list is a last guess, so its error would only mislead.
            if (index <= 1) {
                failure = error;
            }
        }
    }
    throw Error(failure->details());
}

std::string find_profile(const Variables& variables) {
    const std::string name = host::name();
    for (const std::string& folder : {host::config_folder(variables), host::machine_config_folder()}) {
        if (folder.empty() || !stamp_of(folder).is_folder()) {
            continue;
        }
        for (const std::string& stem : {name, name.substr(0, name.find('.')), std::string("profile")}) {
            if (std::string path = path_in(folder, stem + ".toml"); stamp_of(path).is_file()) {
                return path;
            }
        }
    }
    return "";
}

/// Gives the file of that name in the user's configuration folder, unless `choice` is itself a file or there is none.
std::string file_of_choice(const std::string& choice, const Variables& variables) {
    const std::string folder = host::config_folder(variables);
    std::string named = path_in(folder, choice + ".toml");
    if (!folder.empty() && !stamp_of(choice).is_file() && stamp_of(named).is_file()) {
        return named;
    }
    return choice;
}

TomlValue read_bundled(const std::string& name) {
    TomlValue own = parse_document(*embedded_file("profiles/" + name + ".toml"), "bundled profile " + name, "");
    TomlValue merged;
    if (const TomlValue* parent = own.child("extends")) {
        merged = read_bundled(parent->text);
    }
    merged.overlay(own);
    return merged;
}

/// Adds each value of a table under its dotted key, unless `settings` has that key already.
void flatten(const TomlValue& table, const std::string& prefix, bool is_bundled,
             std::map<std::string, Setting>& settings) {
    for (const TomlValue& item : table.items) {
        const std::string key = prefix + item.written_key();
        if (item.type == TomlValue::Type::table) {
            flatten(item, key + ".", is_bundled, settings);
        } else {
            settings.insert({key, {.key = key, .value = item.str(), .origin = item.where, .is_bundled = is_bundled}});
        }
    }
}

/// Adds the folders that relative paths start from. For a setting that is the working folder, which is left out where
/// the value cannot be a path, so that it does not turn a hit into a miss.
void add_bases(const TomlValue& value, bool holds_paths, std::string& text) {
    const bool may_be_path =
        holds_paths || value.key.ends_with("_root") || contains(value.text, "/") || value.text.starts_with('.');
    if (value.items.empty() && (value.where.file != setting_origin || may_be_path) && !is_absolute(value.text)) {
        text += value.base;
    }
    for (const TomlValue& item : value.items) {
        add_bases(item, holds_paths, text);
    }
}

/// Gives the size of a unit in capitals, such as "B", "M", "MB" or "MIB", or nothing for any other text.
std::optional<double> bytes_in_unit(std::string_view unit) {
    if (unit.ends_with('B')) {
        unit.remove_suffix(1);
    }
    if (unit.empty()) {
        return 1;
    }
    double step = 1000;
    if (unit.substr(1) == "I") {
        step = 1024;
    } else if (unit.size() > 1) {
        return std::nullopt;
    }
    double bytes = 1;
    for (const char prefix : std::string_view("KMGT")) {
        bytes *= step;
        if (prefix == unit.front()) {
            return bytes;
        }
    }
    return std::nullopt;
}

} // namespace

Profile::Profile(const Options& options, const Variables& variables, const Registry& registry)
    : registry_(registry), bundled_name_(host::os()) {
    choice_ = options.profile;
    if (choice_.empty()) {
        choice_ = variables.get("KBUILD_PROFILE");
    }
    if (choice_.empty()) {
        choice_ = find_profile(variables);
    }
    if (choice_.empty() && options.settings.empty()) {
        return;
    }
    const Schema schema = profile_schema(registry.vocabulary());
    if (!choice_.empty()) {
        const TomlValue asker{.text = file_of_choice(choice_, variables),
                              .where = {options.profile.empty() ? "KBUILD_PROFILE" : "--profile"},
                              .base = base_of_settings()};
        load_with_parents(asker, variables, schema);
    }
    for (const std::string& setting : options.settings) {
        const TomlValue document = parse_setting(setting, schema);
        if (const TomlValue* parent = document.child("extends")) {
            parent->fail("extends cannot be set on its own", "choose a profile with --profile");
        }
        user_.overlay(document);
    }
}

/// Reads the profile that `asker` names, and then each one that it extends.
void Profile::load_with_parents(const TomlValue& asker, const Variables& variables, const Schema& schema) {
    const ReadVariable variable = [&](const std::string& name) { return variables.get(name); };
    load(expand(asker, variable), asker, schema);
    if (files_.empty()) {
        choice_ = bundled_name_;
    } else {
        choice_ = files_.front();
    }
    while (const TomlValue* parent = user_.child("extends")) {
        const TomlValue link = *parent;
        std::erase_if(user_.items, [](const TomlValue& item) { return item.key == "extends"; });
        load(expand(link, variable), link, schema);
    }
}

/// Puts a profile underneath what has been read so far.
void Profile::load(const std::string& name, const TomlValue& asker, const Schema& schema) {
    const Strings names = embedded_names("profiles");
    if (has(names, name)) {
        bundled_name_ = name;
        return;
    }
    const std::string path = real_path(path_in(asker.base, name));
    if (!stamp_of(path).is_file()) {
        asker.fail("the profile " + in_quotes(name) + " is neither a file nor a bundled name", suggest(name, names));
    }
    if (has(files_, path)) {
        asker.fail("profiles extend each other in a cycle: " + join(files_, " -> ") + " -> " + path,
                   "remove this `extends`");
    }
    files_.push_back(path);
    TomlValue document = read_document(path, true);
    validate(document, schema);
    document.overlay(user_);
    user_ = std::move(document);
}

const TomlValue& Profile::bundled() const {
    std::call_once(bundled_read_, [&] { bundled_ = read_bundled(bundled_name_); });
    return bundled_;
}

std::optional<TomlValue> Profile::from_environment(const std::string& key, const ReadVariable& variable) const {
    for (const SettingVariables* list : all_setting_variables(registry_)) {
        for (const auto& [its_key, name] : *list) {
            if (its_key != key) {
                continue;
            }
            const std::string text = variable(name);
            if (text.empty()) {
                continue;
            }
            // In the environment a dollar is only a dollar.
            TomlValue value{TomlValue::Type::string, key, replace_all(text, "$", "$$")};
            value.where.file = "environment variable " + name;
            if (!is_absolute(text)) {
                value.base = base_of_settings();
            }
            return value;
        }
    }
    return std::nullopt;
}

std::optional<TomlValue> Profile::demanded(const std::string& key, const ReadVariable& variable) const {
    if (const TomlValue* value = user_.find(key)) {
        return *value;
    }
    return from_environment(key, variable);
}

std::optional<TomlValue> Profile::get(const std::string& key, const ReadVariable& variable) const {
    if (std::optional<TomlValue> value = demanded(key, variable)) {
        return value;
    }
    if (const TomlValue* value = bundled().find(key)) {
        return *value;
    }
    return std::nullopt;
}

std::string Profile::fingerprint(const std::string& key) const {
    std::string text = bundled_name_;
    if (const TomlValue* value = user_.child(key)) {
        text += value->str();
        add_bases(*value, key == "library" || key == "search", text);
    }
    if (key == "library") {
        text += join(files_, "\n");
    }
    return text;
}

std::vector<Setting> Profile::settings(const ReadVariable& variable) const {
    std::map<std::string, Setting> by_key;
    flatten(user_, "", false, by_key);
    for (const SettingVariables* list : all_setting_variables(registry_)) {
        for (const auto& [key, name] : *list) {
            if (const std::optional<TomlValue> value = from_environment(key, variable)) {
                by_key.insert({key, {key, value->str(), value->where}});
            }
        }
    }
    for (const std::string name : flag_variables) {
        if (const std::string value = variable(name); !value.empty()) {
            by_key.insert({name, {name, toml_string(value), {"environment variable " + name}}});
        }
    }
    flatten(bundled(), "", true, by_key);
    by_key.erase("extends");
    hide_secrets(by_key);
    std::vector<Setting> settings;
    std::ranges::transform(by_key, std::back_inserter(settings), [](const auto& entry) { return entry.second; });
    return settings;
}

std::uint64_t parse_size(const TomlValue& setting) {
    const std::string digits = setting.text.substr(0, setting.text.find_first_not_of("0123456789."));
    const std::optional<double> number = parse_decimal(digits);
    const std::optional<double> unit = bytes_in_unit(upper(trim(std::string_view(setting.text).substr(digits.size()))));
    if (!number || !unit || *number * *unit > 1e18) {
        setting.fail(in_quotes(setting.text) + " is not a size", R"(write, say, "500 MB" or "10 GB")");
    }
    return static_cast<std::uint64_t>(*number * *unit);
}

} // namespace kbuild
