// The only user of toml++.
#include "base/files.hpp"
#include "config/document.hpp"
#include "config/secrets.hpp"

#define TOML_HEADER_ONLY 1
#undef TOML_SHARED_LIB
#include <toml++/toml.h>

#include <sstream>

namespace kbuild {
namespace {

constexpr std::size_t most_bytes = 4U << 20U;
constexpr std::size_t most_key_parts = 2000;

class Converter {
public:
    Converter(std::string_view text, const std::string& name, const std::string& base, bool holds_secrets)
        : name_(name), base_(base) {
        text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
        for (std::size_t first = 0; first <= text.size(); first += lines_.back().size() + 1) {
            lines_.push_back(text.substr(first, text.find('\n', first) - first));
        }
        secret_ = holds_secrets ? secret_lines(lines_) : std::vector(lines_.size(), false);
    }

    /// Each value holds its line, so a huge line is left out.
    [[nodiscard]] std::string line(std::size_t number) const {
        const bool known = number >= 1 && number <= lines_.size() && lines_[number - 1].size() <= 1000;
        return known ? replace_all(std::string(lines_[number - 1]), "\r", "") : "";
    }

    [[nodiscard]] Location locate(const toml::source_region& region) const {
        Location where{name_, region.begin.line, region.begin.column};
        if (region.end.line == region.begin.line && region.end.column > region.begin.column) {
            where.width = region.end.column - region.begin.column;
        }
        where.text = is_secret(where.line) ? "" : line(where.line);
        return where;
    }

    [[nodiscard]] bool is_secret(std::size_t number) const {
        return number >= 1 && number <= secret_.size() && secret_[number - 1];
    }

    [[nodiscard]] Node convert(const toml::node& value) const {
        Node node;
        node.where = locate(value.source());
        node.base = base_;
        if (const toml::table* table = value.as_table()) {
            for (const auto& [key, item] : *table) {
                node.items.push_back(convert(item));
                node.items.back().key = key.str();
                node.items.back().key_where = locate(key.source());
            }
            std::ranges::stable_sort(node.items, {}, [](const Node& item) { return item.key_where.line; });
        } else if (const toml::array* array = value.as_array()) {
            node.type = Node::Type::array;
            for (const toml::node& item : *array) {
                node.items.push_back(convert(item));
            }
        } else if (const auto* text = value.as_string()) {
            node.type = Node::Type::string;
            node.text = text->get();
        } else if (const auto* integer = value.as_integer()) {
            node.type = Node::Type::integer;
            node.text = std::to_string(integer->get());
        } else if (const auto* boolean = value.as_boolean()) {
            node.type = Node::Type::boolean;
            node.text = boolean->get() ? "true" : "false";
        } else if (const auto* real = value.as_floating_point()) {
            node.type = Node::Type::real;
            node.text = (std::ostringstream() << *real).str();
        } else {
            node.type = Node::Type::date;
        }
        return node;
    }

private:
    const std::string& name_;
    const std::string& base_;
    std::vector<std::string_view> lines_;
    std::vector<bool> secret_;
};

/// toml++ limits nested values, but not the parts of a dotted key, which it frees by recursion.
bool nests_too_deeply(std::string_view text) {
    std::size_t dots = 0;
    char quote = 0;
    return std::ranges::any_of(text, [&](char c) {
        quote = c == '\n' || c == quote ? '\0' : quote == 0 && (c == '"' || c == '\'') ? c : quote;
        dots = c == '\n' ? 0 : dots + (c == '.' && quote == 0 ? 1 : 0);
        return dots > most_key_parts;
    });
}

std::string remedy(std::string_view problem, const std::string& line) {
    if (contains(problem, "utf-8") || contains(problem, "UTF-8")) {
        return "save the file as UTF-8";
    }
    if (contains(line, "\\") && (contains(problem, "escape") || contains(problem, "unicode"))) {
        return R"(write a Windows path in single quotes, as in 'C:\tools\include')";
    }
    if (contains(line, "\xC2\xA0")) {
        return "this line holds a no-break space: type an ordinary one";
    }
    if (line.starts_with("```")) {
        return "remove the Markdown fences around the text";
    }
    if (contains(problem, "\\r")) {
        return "save the file with LF or CRLF line endings";
    }
    if (contains(line, "\xE2\x80\x9C") || contains(line, "\xE2\x80\x98")) {
        return "replace the curly quotes with straight ones";
    }
    return contains(line, "=") && !contains(line, "\"") ? "text needs quotes, as in key = \"value\"" : "";
}

} // namespace

Node parse_document(std::string_view text, const std::string& name, const std::string& base, bool holds_secrets) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || has(text.substr(0, 2), '\0')) {
        throw Error(Fault::usage, name + " is UTF-16, and TOML must be UTF-8", "save the file as UTF-8");
    }
    if (nests_too_deeply(text)) {
        throw Error(Fault::usage, name + " has a key with over " + std::to_string(most_key_parts) + " parts");
    }
    const Converter converter(text, name, base, holds_secrets);
    try {
        return converter.convert(toml::parse(text));
    } catch (const toml::parse_error& error) {
        const Location where = converter.locate(error.source());
        // toml++ puts what it could not read in single quotes.
        const std::string problem(error.description());
        throw Error(Fault::usage,
                    "invalid TOML: " + (converter.is_secret(where.line) ? problem.substr(0, problem.find('\'')) +
                                                                              (contains(problem, "'") ? "(hidden)" : "")
                                                                        : problem),
                    remedy(problem, converter.line(where.line)), where);
    }
}

Node read_document(const std::string& path, bool holds_secrets) {
    if (stamp_of(path).size > most_bytes) {
        throw Error(Fault::usage, path + " is over 4 MB, the limit for a TOML file");
    }
    return parse_document(read_file(path), path, parent_of(absolute_path(path)), holds_secrets);
}

std::string toml_string(const std::string& text) {
    const toml::value value(text);
    std::ostringstream stream;
    stream << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
    return stream.str();
}

} // namespace kbuild
