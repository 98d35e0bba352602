// The grammar of GCC's and Clang's command lines: which words belong together, and who reads them.
#pragma once

#include "support/text.hpp"

namespace kbuild {

/// One option with its operands, such as {"-include", "x.h"} or {"-Wl,-rpath", "-Wl,/x"}, or one input file.
using Option = Strings;

/// Groups words into options. A `-Wl,` list is cut around each part that changes how later libraries are linked.
std::vector<Option> split_options(const Strings& words);
Strings words_of(const std::vector<Option>& options);

/// What follows `name` in the option, whether it is joined to it or is the next word.
std::optional<std::string> operand_of(const Option& option, std::string_view name);

/// Whether the option goes to the linker by -Wl or -Xlinker.
bool is_for_linker(const Option& option);
/// The words that the linker gets from such an option.
Strings linker_words(const Option& option);
/// Gives `linker_words` of an option that goes to the linker, and any other option as it is.
Strings unwrapped(const Option& option);
/// The option that gives the linker these words.
Option to_linker(const Strings& words);
/// Whether the linker takes the next word as the operand of this one.
bool linker_takes_operand(std::string_view word);

/// The linker's switches that apply to the libraries after them.
enum class LinkSwitch {
    whole_archive,
    no_whole_archive,
    archives_only,
    shared_too,
    as_needed,
    no_as_needed,
    push_state,
    pop_state,
    start_group,
    end_group,
};
std::optional<LinkSwitch> link_switch(const Option& option);

/// Gives the folders of -I and of -isystem in the order of the search. One that both name counts as a system folder.
Strings search_order(Strings ordinary, const Strings& system);

/// Whether the word is the name of an archive, a shared library or an object.
bool is_library_file(const std::string& word);
/// Whether the option has no effect after preprocessing.
bool is_for_preprocessor(const Option& option);
/// Whether the option, on a link, adds code that changes the floating-point state of the loading process.
bool changes_float_state(const Option& option);

} // namespace kbuild
