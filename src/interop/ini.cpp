// The only user of Boost.PropertyTree.
#include "interop/ini.hpp"

#include "platform/files.hpp"

#include <kbuild/error.hpp>

#include <boost/property_tree/ini_parser.hpp>

namespace kbuild {
namespace {

/// Python also takes `key: value`, keys in any case, and values that go on over deeper lines. Line numbers are kept.
std::string in_plain_form(std::string_view text) {
    std::istringstream stream{std::string(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0))};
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
            const bool section = line.front() == '[';
            const std::size_t end = section ? line.size() : std::min(line.find_first_of("=:"), line.size());
            std::transform(line.begin(), line.begin() + static_cast<std::ptrdiff_t>(end), line.begin(),
                           [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
            line.replace(end, 1, end < line.size() ? "=" : "");
            open = lines.size();
            open_depth = section ? std::string::npos : depth;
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
