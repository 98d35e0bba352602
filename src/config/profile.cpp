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

/// "key=value". A value that is not TOML of the key's type is taken as text, or as a list split at commas.
TomlValue parse_setting(const std::string& setting, const Schema& schema) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || trim(setting.substr(0, equals)).empty()) {
        const std::string shown = setting.starts_with("cache.shared") ? "cache.shared..." : setting;
        throw Error(Fault::usage, "the setting " + in_quotes(shown) + " is not KEY=VALUE",
                    "write, say, compiler.cxx=g++");
    }
    const std::string value(trim(setting.substr(equals + 1)));
    Strings items = split(value, ",");
    std::ranges::transform(items, items.begin(),
                           [](const std::string& item) { return toml_string(std::string(trim(item))); });
    Strings spellings{value, toml_string(value), "[" + join(items, ", ") + "]"};
    if (value.starts_with('[') || value.starts_with('{')) {
        spellings = {value};
    }
    std::optional<Error> failure;
    for (std::size_t index = 0; index < spellings.size(); ++index) {
        try {
            TomlValue node =
                parse_document(setting.substr(0, equals) + " = " + spellings[index], "--set", base_of_settings(), true);
            validate(node, schema);
            return node;
        } catch (const Error& error) {
            failure = index <= 1 ? error : failure;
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

TomlValue read_bundled(const std::string& name) {
    TomlValue node = parse_document(*embedded_file("profiles/" + name + ".toml"), "bundled profile " + name, "");
    TomlValue merged = node.child("extends") == nullptr ? TomlValue{} : read_bundled(node.text_at("extends"));
    merged.overlay(node);
    return merged;
}

void flatten(const TomlValue& table, const std::string& prefix, std::map<std::string, Setting>& settings) {
    for (const TomlValue& item : table.items) {
        const std::string key = prefix + (is_plain(item.key, "-") ? item.key : toml_string(item.key));
        if (item.type == TomlValue::Type::table) {
            flatten(item, key + ".", settings);
        } else {
            settings.insert({key, {key, item.str(), item.where}});
        }
    }
}

/// The folders that relative paths start from. For a setting that is the working one, which is left out where the
/// value cannot be a path, so that it does not turn a hit into a miss.
void add_bases(const TomlValue& node, bool holds_paths, std::string& text) {
    const bool may_be_path =
        holds_paths || node.key.ends_with("_root") || contains(node.text, "/") || node.text.starts_with('.');
    if (node.items.empty() && (node.where.file != "--set" || may_be_path) && !is_absolute(node.text)) {
        text += node.base;
    }
    for (const TomlValue& item : node.items) {
        add_bases(item, holds_paths, text);
    }
}

} // namespace

Profile::Profile(const Options& options, const Variables& variables, const Registry& registry)
    : registry_(registry), bundled_name_(host::os()) {
    TomlValue asker;
    asker.where.file = options.profile.empty() ? "KBUILD_PROFILE" : "--profile";
    choice_ = options.profile.empty() ? variables.get("KBUILD_PROFILE") : options.profile;
    if (choice_.empty()) {
        choice_ = find_profile(variables);
    }
    if (choice_.empty() && options.settings.empty()) {
        return;
    }
    const Schema schema = profile_schema(registry.vocabulary());
    if (!choice_.empty()) {
        const std::string config = host::config_folder(variables);
        const std::string named = path_in(config, choice_ + ".toml");
        const bool by_name = !config.empty() && !stamp_of(choice_).is_file() && stamp_of(named).is_file();
        asker.base = base_of_settings();
        asker.text = by_name ? named : choice_;
        load(expand(asker, [&](const std::string& name) { return variables.get(name); }), asker, schema);
        choice_ = files_.empty() ? bundled_name_ : files_.front();
        for (const TomlValue* parent = user_.child("extends"); parent != nullptr; parent = user_.child("extends")) {
            const TomlValue link = *parent;
            std::erase_if(user_.items, [](const TomlValue& item) { return item.key == "extends"; });
            load(expand(link, [&](const std::string& name) { return variables.get(name); }), link, schema);
        }
    }
    for (const std::string& setting : options.settings) {
        const TomlValue node = parse_setting(setting, schema);
        if (const TomlValue* parent = node.child("extends")) {
            parent->fail("extends cannot be set on its own", "choose a profile with --profile");
        }
        user_.overlay(node);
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
            const std::string text = its_key == key ? variable(name) : "";
            if (text.empty()) {
                continue;
            }
            // In the environment a dollar is only a dollar.
            TomlValue value{TomlValue::Type::string, key, replace_all(text, "$", "$$")};
            value.where.file = "environment variable " + name;
            value.base = is_absolute(text) ? "" : base_of_settings();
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
    if (std::optional<TomlValue> node = demanded(key, variable)) {
        return node;
    }
    const TomlValue* node = bundled().find(key);
    return node == nullptr ? std::nullopt : std::optional(*node);
}

std::string Profile::fingerprint(const std::string& key) const {
    std::string text = bundled_name_;
    if (const TomlValue* node = user_.child(key)) {
        text += node->str();
        add_bases(*node, key == "library" || key == "search", text);
    }
    return key == "library" ? text + join(files_, "\n") : text;
}

std::vector<Setting> Profile::settings(const ReadVariable& variable) const {
    std::map<std::string, Setting> by_key;
    flatten(user_, "", by_key);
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
    flatten(bundled(), "", by_key);
    by_key.erase("extends");
    hide_secrets(by_key);
    std::vector<Setting> settings;
    std::ranges::transform(by_key, std::back_inserter(settings), [](const auto& entry) { return entry.second; });
    return settings;
}

std::optional<std::string> Profile::substitute(const std::string& text, const ReadVariable& variable,
                                               Expansion& state) const {
    if (text == "~" || text.starts_with("~/")) {
        return substitute("${HOME}" + text.substr(1), variable, state);
    }
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::size_t close = text.compare(at, 2, "${") == 0 ? text.find('}', at) : std::string::npos;
        if (close == std::string::npos) {
            result += text[at];
            at += text.compare(at, 2, "$$") == 0 ? 1 : 0;
            continue;
        }
        const std::string name = text.substr(at + 2, close - at - 2);
        const TomlValue* table = user_.child("variables");
        std::optional<std::string> value;
        if (const TomlValue* defined = table == nullptr ? nullptr : table->child(name)) {
            if (has(state.open, name)) {
                defined->fail("variables refer to each other in a cycle: " + join(state.open, " -> ") + " -> " + name,
                              "give one of them a plain value");
            }
            if (++state.steps > 1000) {
                defined->fail("this takes over 1000 variables to expand", "write some of them out");
            }
            state.open.push_back(name);
            value = substitute(defined->text, variable, state);
            state.open.pop_back();
            if (value && result.size() + value->size() > 65536) {
                defined->fail("variable " + name + " expands to over 64 KB",
                              "shorten it, or the variables that it names");
            }
        } else if (value = variable(name); value->empty()) {
            state.unset = name;
            return std::nullopt;
        }
        if (!value) {
            return std::nullopt;
        }
        result += *value;
        at = close;
    }
    return result;
}

std::optional<std::string> Profile::try_expand(const std::string& text, const ReadVariable& variable) const {
    Expansion state;
    return substitute(text, variable, state);
}

std::string Profile::expand(const TomlValue& node, const ReadVariable& variable) const {
    Expansion state;
    std::optional<std::string> text = substitute(node.text, variable, state);
    if (!text) {
        node.fail("the variable " + state.unset + " is not set", "set it in the environment or under [variables]");
    }
    return std::move(*text);
}

std::string Profile::path(const TomlValue& node, const ReadVariable& variable) const {
    return absolute_path(path_in(node.base, expand(node, variable)));
}

std::string Profile::folder(const TomlValue& node, const ReadVariable& variable) const {
    std::string folder = path(node, variable);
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
    node.fail("the folder " + folder + " does not exist", help);
}

std::uint64_t parse_size(const TomlValue& node) {
    const std::string digits = node.text.substr(0, node.text.find_first_not_of("0123456789."));
    const std::optional<double> parsed = parse_decimal(digits);
    double number = parsed.value_or(0);
    std::string unit = upper(trim(std::string_view(node.text).substr(digits.size())));
    unit.resize(unit.size() - (unit.ends_with('B') ? 1 : 0));
    const std::size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit.front()) + 1;
    const bool known = unit.empty() || (power > 0 && (unit.size() == 1 || unit.substr(1) == "I"));
    for (std::size_t step = 0; step < power; ++step) {
        number *= unit.size() == 2 ? 1024 : 1000;
    }
    if (!parsed || !known || number > 1e18) {
        node.fail(in_quotes(node.text) + " is not a size", R"(write, say, "500 MB" or "10 GB")");
    }
    return static_cast<std::uint64_t>(number);
}

} // namespace kbuild
