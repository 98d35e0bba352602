// The only user of Boost.PropertyTree.
#include "toolchains/formats/ini.hpp"

#include "platform/files.hpp"

#include <kbuild/error.hpp>

#include <boost/property_tree/ini_parser.hpp>

#include <span>

namespace kbuild {
namespace {

/// Puts a line's key in lower case, and "=" after it. A section's heading is all key.
void normalise_ini_key(std::string& line) {
    std::size_t end = std::string::npos;
    if (!line.starts_with('[')) {
        end = line.find_first_of("=:");
    }
    for (char& letter : std::span(line).first(std::min(end, line.size()))) {
        if (letter >= 'A' && letter <= 'Z') {
            letter = static_cast<char>(letter - 'A' + 'a');
        }
    }
    if (end != std::string::npos) {
        line[end] = '=';
    }
}

/// Python also takes `key: value`, keys in any case, and values that go on over deeper lines. Line numbers are kept.
std::string in_plain_form(std::string_view text) {
    if (text.starts_with(byte_order_mark)) {
        text.remove_prefix(byte_order_mark.size());
    }
    std::istringstream stream{std::string(text)};
    Strings lines;
    std::size_t open = 0;
    std::size_t open_depth = std::string::npos;
    for (std::string raw; std::getline(stream, raw);) {
        std::string line(trim(raw));
        const std::size_t depth = raw.find_first_not_of(" \t");
        if (line.empty() || line.front() == '#' || line.front() == ';') {
            line.clear();
        } else if (open_depth != std::string::npos && depth > open_depth) {
            lines[open] += " " + std::exchange(line, "");
        } else {
            normalise_ini_key(line);
            open = lines.size();
            open_depth = line.starts_with('[') ? std::string::npos : depth;
        }
        lines.push_back(std::move(line));
    }
    return join(lines, "\n") + "\n";
}

} // namespace

std::map<std::string, std::string> read_ini(const std::string& path) {
    namespace tree = boost::property_tree;
    std::istringstream stream(in_plain_form(read_file(path)));
    tree::ptree sections;
    try {
        tree::read_ini(stream, sections);
    } catch (const tree::ini_parser_error& error) {
        throw Error(Fault::usage, "this is not an INI file: " + error.message(),
                    "correct that line, or write a profile without it with --no-import",
                    {path, static_cast<unsigned>(error.line()), 1});
    }
    std::map<std::string, std::string> values;
    for (const auto& [section, keys] : sections) {
        for (const auto& [key, value] : keys) {
            values[section + "." + key] = value.data();
        }
    }
    return values;
}

} // namespace kbuild
