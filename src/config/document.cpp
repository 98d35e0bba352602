#include "config/document.hpp"

#include "model/macros.hpp"

namespace kbuild {

const TomlValue* TomlValue::child(std::string_view name) const {
    const auto found = std::ranges::find(items, name, &TomlValue::key);
    if (type != Type::table || found == items.end()) {
        return nullptr;
    }
    return &*found;
}

const TomlValue* TomlValue::find(std::string_view path) const {
    const std::size_t dot = path.find('.');
    const TomlValue* first = child(path.substr(0, dot));
    if (first == nullptr || dot == std::string_view::npos) {
        return first;
    }
    return first->find(path.substr(dot + 1));
}

std::span<const TomlValue> TomlValue::items_at(std::string_view path) const {
    if (const TomlValue* value = find(path)) {
        return value->items;
    }
    return {};
}

std::string TomlValue::text_at(std::string_view path, const std::string& otherwise) const {
    if (const TomlValue* value = find(path)) {
        return value->text;
    }
    return otherwise;
}

Strings TomlValue::texts_at(std::string_view path) const {
    Strings texts;
    for (const TomlValue& item : items_at(path)) {
        texts.push_back(item.text);
    }
    return texts;
}

void TomlValue::overlay(const TomlValue& other) {
    for (const TomlValue& item : other.items) {
        const auto mine = std::ranges::find(items, item.key, &TomlValue::key);
        if (mine == items.end()) {
            items.push_back(item);
        } else if (mine->type == Type::table && item.type == Type::table) {
            mine->overlay(item);
        } else {
            *mine = item;
        }
    }
}

std::string TomlValue::written_key() const {
    if (is_plain(key, "-")) {
        return key;
    }
    return toml_string(key);
}

std::string TomlValue::str() const {
    Strings parts;
    switch (type) {
    case Type::table:
        for (const TomlValue& item : items) {
            parts.push_back(item.written_key() + " = " + item.str());
        }
        return "{ " + join(parts, ", ") + " }";
    case Type::array:
        for (const TomlValue& item : items) {
            parts.push_back(item.str());
        }
        return "[" + join(parts, ", ") + "]";
    case Type::string:
        return toml_string(text);
    default:
        return text;
    }
}

void TomlValue::fail(const std::string& message, const std::string& help) const {
    throw Error(Fault::usage, message, help, where);
}

namespace {

using Type = TomlValue::Type;

/// A Pattern is a rule whose key has been split at its dots.
struct Pattern {
    Strings parts;
    const Rule* rule;
};

void check_text(const TomlValue& value, const std::string& key, const Rule& rule) {
    if (value.type != Type::string) {
        value.fail(key + " must hold text", "put the value in quotes");
    }
    const bool is_path = rule.shape == Shape::path || rule.shape == Shape::paths || rule.shape == Shape::command;
    if (has(value.text, '\0') || (is_path && value.text.find_first_of("\b\t\n\f\r") != std::string::npos)) {
        value.fail(key + " holds a control character",
                   R"(a backslash in double quotes is an escape: write a Windows path as 'C:\tools\include')");
    }
    if (!rule.choices.empty() && !has(rule.choices, value.text)) {
        value.fail(key + " cannot be " + in_quotes(value.text), suggest(value.text, rule.choices));
    }
}

void check_list(const TomlValue& value, const std::string& key, const Rule& rule) {
    if (value.type != Type::array) {
        value.fail(key + " must be a list", "write [" + value.str() + "]");
    }
    for (const TomlValue& item : value.items) {
        check_text(item, key, rule);
    }
}

void check_table(const TomlValue& table, const std::string& prefix, const std::vector<Pattern>& patterns,
                 std::size_t depth);

void check_value(const TomlValue& value, const std::string& key, const std::vector<Pattern>& patterns,
                 std::size_t depth) {
    const auto leaf =
        std::ranges::find(patterns, depth + 1, [](const Pattern& pattern) { return pattern.parts.size(); });
    if (leaf == patterns.end() || (leaf->rule->shape == Shape::flags && value.type == Type::table)) {
        check_table(value, key, patterns, depth + 1);
        return;
    }
    const Rule& rule = *leaf->rule;
    const Shape shape = rule.shape;
    if (shape == Shape::tables) {
        if (value.type != Type::array) {
            value.fail(key + " must be a list of tables", "open each one with [[" + key + "]]");
        }
        for (const TomlValue& item : value.items) {
            check_table(item, key, patterns, depth + 1);
        }
    } else if (shape == Shape::boolean && value.type != Type::boolean) {
        value.fail(key + " must be true or false", "write it without quotes");
    } else if (shape == Shape::count && (value.type != Type::integer || leading_number(value.text) < 1)) {
        value.fail(key + " must be a whole number above 0", "write it without quotes");
    } else if (shape == Shape::scalar &&
               (value.type == Type::table || value.type == Type::array || value.type == Type::date)) {
        value.fail(key + " must be text, a number, true or false", "put the value in quotes");
    } else if (shape == Shape::texts || shape == Shape::paths ||
               (shape == Shape::command && value.type == Type::array)) {
        check_list(value, key, rule);
    } else if (shape == Shape::text || shape == Shape::path || shape == Shape::command || shape == Shape::flags) {
        check_text(value, key, rule);
    }
}

void check_table(const TomlValue& table, const std::string& prefix, const std::vector<Pattern>& patterns,
                 std::size_t depth) {
    Strings known;
    for (const Pattern& pattern : patterns) {
        if (pattern.parts.size() > depth) {
            append_new(known, {pattern.parts[depth]});
        }
    }
    if (table.type != Type::table) {
        const std::string example = replace_all(known.front(), "*", "NAME");
        table.fail(prefix + " must be a table", "write " + prefix + "." + example + " = ...");
    }
    for (const TomlValue& item : table.items) {
        const std::string key = prefix.empty() ? item.key : prefix + "." + item.key;
        std::vector<Pattern> matching;
        std::ranges::copy_if(patterns, std::back_inserter(matching), [&](const Pattern& pattern) {
            return pattern.parts.size() > depth && (pattern.parts[depth] == "*" || pattern.parts[depth] == item.key);
        });
        if (matching.empty()) {
            throw Error(Fault::usage, "unknown key " + in_quotes(key), suggest(item.key, known), item.key_where);
        }
        check_value(item, key, matching, depth);
    }
}

} // namespace

void validate(const TomlValue& document, const Schema& schema) {
    std::vector<Pattern> patterns;
    for (const Rule& rule : schema) {
        patterns.push_back({split(rule.key, "."), &rule});
    }
    check_table(document, "", patterns, 0);
}

void add_rules(Schema& to, const std::string& prefix, const Schema& schema) {
    for (const Rule& rule : schema) {
        to.push_back({prefix + rule.key, rule.shape, rule.choices});
    }
}

Schema dialect_rules(const Strings& dialects) {
    Schema rules;
    for (const std::string& dialect : dialects) {
        rules.push_back({dialect, Shape::texts});
    }
    return rules;
}

DialectFlags dialect_flags(const TomlValue* table) {
    DialectFlags flags;
    if (table == nullptr) {
        return flags;
    }
    for (const TomlValue& dialect : table->items) {
        flags[dialect.key] = table->texts_at(dialect.key);
    }
    return flags;
}

Defines defines_of(const TomlValue* table) {
    Defines defines;
    if (table == nullptr) {
        return defines;
    }
    for (const TomlValue& item : table->items) {
        check_define(item.key, item.text, item.key_where);
        if (item.type != Type::boolean) {
            defines[item.key] = item.text;
        } else if (item.text == "true") {
            defines[item.key] = "1";
        } else {
            defines[item.key] = "0";
        }
    }
    return defines;
}

} // namespace kbuild
