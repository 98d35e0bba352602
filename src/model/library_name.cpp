#include "model/library_name.hpp"

#include "support/text.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {

LibraryName LibraryName::parse(const std::string& text, const Location& where) {
    constexpr std::string_view relation_letters = "<>=!";
    const std::size_t end = std::min(text.find_first_of(relation_letters), text.size());
    LibraryName result{std::string(trim(std::string_view(text).substr(0, end))), {}};
    bool valid = !result.name.empty() && is_word_letter(result.name.front()) && is_plain(result.name, ".+-");
    for (const std::string& piece : split(std::string_view(text).substr(end), ",")) {
        const std::string_view bound = trim(piece);
        const std::size_t gap = std::min(bound.find_first_not_of(relation_letters), bound.size());
        result.bounds.push_back({std::string(bound.substr(0, gap)), std::string(trim(bound.substr(gap)))});
        const Bound& last = result.bounds.back();
        valid = valid && has(Strings{">=", "<=", ">", "<", "==", "=", "!="}, last.relation) && !last.version.empty() &&
                is_digit(last.version.front()) && is_plain(last.version, ".");
    }
    if (!valid) {
        throw Error(Fault::usage, in_quotes(text) + " is not the name of a Library", help_for_library_name(), where);
    }
    return result;
}

bool LibraryName::admits(const std::string& version) const {
    return std::ranges::all_of(bounds, [&](const Bound& bound) {
        // A bound is as precise as it is written: 12.4.1 is "== 12.4".
        Strings parts = split(version, ".");
        parts.resize(std::min(parts.size(), split(bound.version, ".").size()));
        const int order = compare_versions(join(parts, "."), bound.version);
        const char wanted = order < 0 ? '<' : order > 0 ? '>' : '=';
        return !version.empty() && (bound.relation == "!=" ? order != 0 : has(bound.relation, wanted));
    });
}

std::string LibraryName::constraint() const {
    Strings parts;
    for (const Bound& bound : bounds) {
        parts.push_back(bound.relation + " " + bound.version);
    }
    return join(parts, ", ");
}

} // namespace kbuild
