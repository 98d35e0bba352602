// TOML as a tree in which every value remembers where it came from.
#pragma once

#include "support/text.hpp"

#include <kbuild/spec.hpp>

#include <span>

namespace kbuild {

struct TomlValue {
    enum class Type { table, array, string, integer, real, boolean, date };

    Type type = Type::table;
    std::string key{};
    std::string text{};             ///< It is empty for a table or an array.
    std::vector<TomlValue> items{}; ///< They are in the file's order.
    Location where{};
    Location key_where{};
    std::string base{}; ///< The folder that its relative paths start from.

    [[nodiscard]] const TomlValue* child(std::string_view name) const;
    /// Gives the value at a dotted path of plain keys, or null.
    [[nodiscard]] const TomlValue* find(std::string_view path) const;
    /// Gives the items at `path`. There are none if it is absent.
    [[nodiscard]] std::span<const TomlValue> items_at(std::string_view path) const;
    [[nodiscard]] std::string text_at(std::string_view path, const std::string& otherwise = {}) const;
    [[nodiscard]] Strings texts_at(std::string_view path) const;
    [[nodiscard]] bool is_true(std::string_view path) const { return text_at(path) == "true"; }

    /// Lays `other` on top: tables merge key by key, and anything else is replaced.
    void overlay(const TomlValue& other);
    /// Gives its key as TOML spells it, which is in quotes unless the key is plain.
    [[nodiscard]] std::string written_key() const;
    /// Gives its value in TOML, on one line.
    [[nodiscard]] std::string str() const;

    [[noreturn]] void fail(const std::string& message, const std::string& help = {}) const;
};

/// `name` is shown in errors. Throws on bad syntax. With `holds_secrets`, no error quotes a line that may hold one.
TomlValue parse_document(std::string_view text, const std::string& name, const std::string& base,
                         bool holds_secrets = false);
TomlValue read_document(const std::string& path, bool holds_secrets = false);
std::string toml_string(const std::string& text);
/// Gives the TOML for a setting that holds exactly this text, in which a dollar would otherwise start a variable.
inline std::string setting_text(const std::string& text) { return toml_string(replace_all(text, "$", "$$")); }

/// What a key may hold.
enum class Shape {
    text,
    texts,
    path, ///< Text in which a control character betrays a Windows path in double quotes.
    paths,
    boolean,
    count,
    scalar,
    command, ///< Text, split as a shell would, or a list of words.
    flags,   ///< Text, or a table of lists by dialect.
    tables,
};

struct Rule {
    std::string key; ///< Dotted. `*` stands for any one name.
    Shape shape;
    Strings choices{};
};
using Schema = std::vector<Rule>;

/// Throws, with a suggestion, at the first unknown key or wrong value.
void validate(const TomlValue& document, const Schema& schema);
/// Adds the rules of `schema` to `to`, with `prefix` before each key.
void add_rules(Schema& to, const std::string& prefix, const Schema& schema);

/// These two give the rules for a table of raw flags, and read such a table. It may be null.
Schema dialect_rules(const Strings& dialects);
DialectFlags dialect_flags(const TomlValue* table);
/// Reads a table of macros, in which true stands for 1 and false for 0. It may be null.
Defines defines_of(const TomlValue* table);

} // namespace kbuild
