#include "model/macros.hpp"

#include "support/text.hpp"

namespace kbuild {

void check_define(const std::string& name, const std::string& value, const Location& where) {
    const std::string macro = name.substr(0, name.find('('));
    if (macro.empty() || is_digit(macro.front()) || !is_plain(macro, "") || !is_plain(name, "(), .")) {
        throw Error(Fault::usage, in_quotes(name) + " is not a macro name", "use letters, digits and _", where);
    }
    if (value.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos) {
        throw Error(Fault::usage, "the value of macro " + name + " holds a line break",
                    "keep it on one line, or put it in a header", where);
    }
}

} // namespace kbuild
