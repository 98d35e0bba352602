// Reading what cl, clang-cl and their linkers print. Microsoft's words may be translated, so none of them is relied on.
#include "toolchains/msvc/msvc.hpp"

#include <nlohmann/json.hpp>

namespace kbuild {
namespace {

/// The inverse of `windows_command_line`.
Strings split_command_line(std::string_view text) {
    Strings words{""};
    bool quoted = false;
    std::size_t slashes = 0;
    for (const char c : trim(text)) {
        std::string& word = words.back();
        if (c == '"') {
            // Before a quote, backslashes are doubled, and an odd one escapes the quote.
            word.resize(word.size() - (slashes + 1) / 2);
        }
        if (c == '"' && slashes % 2 == 0) {
            quoted = !quoted;
        } else if (c == ' ' && !quoted) {
            words.emplace_back();
        } else {
            word += c;
        }
        slashes = c == '\\' ? slashes + 1 : 0;
    }
    return words;
}

/// Gives the step's arguments, with those of its response files and of the variables that cl reads options from.
Strings arguments_of(const Step& step) {
    Strings words;
    const auto add_variable = [&](const char* name) {
        if (step.command.environment.contains(name)) {
            append(words, split_command_line(step.command.environment.at(name)));
        }
    };
    add_variable("CL");
    for (const std::string& word : step.command.argv) {
        if (word.starts_with('@') && step.files.contains(word.substr(1))) {
            const std::string& text = step.files.at(word.substr(1));
            append(words, split_command_line(text.substr(byte_order_mark.size())));
        } else {
            words.push_back(word);
        }
    }
    add_variable("_CL_");
    return words;
}

/// The values of an option, which may start with "/" or "-", and may have its value in the next word.
Strings values_of(const Strings& words, const std::string& option) {
    Strings values;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        if ((word.starts_with('/') || word.starts_with('-')) && word.compare(1, option.size(), option) == 0) {
            std::string value = word.substr(option.size() + 1);
            if (value.empty() && at + 1 < words.size()) {
                ++at;
                value = words[at];
            }
            values.push_back(with_slashes(value));
        }
    }
    return values;
}

Strings parse_source_dependencies(const std::string& text) {
    try {
        const nlohmann::json data = nlohmann::json::parse(text).at("Data");
        Strings paths = data.at("Includes");
        paths.push_back(data.at("Source"));
        std::ranges::transform(paths, paths.begin(), with_slashes);
        return paths;
    } catch (const nlohmann::json::exception&) {
        return {};
    }
}

constexpr std::size_t code_digits = 4;

/// Where the code of a message stands, as in "errore C2065:" or "warning LNK4098 :".
std::size_t code_at(const std::string& line) {
    constexpr std::size_t most_spaces = 2;
    for (const std::string_view family : {" LNK", " C", " D"}) {
        for (std::size_t at = line.find(family); at != std::string::npos; at = line.find(family, at + 1)) {
            const std::string_view rest = std::string_view(line).substr(at + family.size());
            if (rest.find_first_not_of("0123456789") == code_digits && rest.find(':') <= code_digits + most_spaces) {
                return at + 1;
            }
        }
    }
    return std::string::npos;
}

/// Spells a translated message's severity in English, going by its code.
std::string in_english(const std::string& line) {
    const std::size_t code = code_at(line);
    if (code == std::string::npos) {
        return line;
    }
    const std::size_t place = line.rfind(": ", code);
    if (place == std::string::npos) {
        return line;
    }
    const std::string severity = line.substr(place, code - place);
    const std::size_t colon = line.find(':', code);
    const std::string name = line.substr(code, line.find_first_of("0123456789", code) - code + code_digits);
    const bool warning =
        name.starts_with("C4") || name.starts_with("C5") || name.starts_with("LNK4") || name.starts_with("D9");
    const bool failed = contains(severity, "error") || (!warning && !contains(severity, "warning"));
    const char* english = failed ? ": error: " : ": warning: ";
    return std::string(trim(line.substr(0, place))) + english + name + line.substr(colon);
}

void set_text(const Strings& lines, Report& report) {
    Strings english;
    for (const std::string& line : lines) {
        report.text += line + "\n";
        english.push_back(in_english(line));
    }
    report.diagnostics = parse_diagnostics(join(english, "\n"));
}

/// Gives what is left of a path in any code page, so that two spellings of it can be compared.
std::string ascii_of(const std::string& path) {
    std::string text = upper(with_slashes(path));
    std::erase_if(text, [](char c) { return static_cast<unsigned char>(c) > 127 || c == '?'; });
    return text;
}

/// Gives the file in a line of lld's /VERBOSE. It is empty if there is none.
std::string file_in_lld_line(const std::string& line) {
    if (line.ends_with(')')) {
        return ""; // This is a member of an archive.
    }
    std::string path(text_after(line, ": Reading ").value_or(""));
    // Each import that it takes from a library is listed too, under the bare name of its DLL.
    if (!contains(with_slashes(path), "/") && !has(Strings{".LIB", ".A", ".OBJ", ".O"}, upper(suffix_of(path)))) {
        return "";
    }
    if (path.starts_with("/./")) {
        path.erase(0, 2); // This undoes `as_input`.
    }
    return with_slashes(path);
}

/// Gives the library in a line of link.exe's /VERBOSE:LIB. Its path starts with a drive or with a server's name.
std::string library_in_link_line(const std::string& line) {
    constexpr std::string_view ending = ".LIB";
    std::size_t first = line.find("\\\\");
    if (const std::size_t colon = std::min(line.find(":\\"), line.find(":/"));
        colon != std::string::npos && colon > 0) {
        first = colon - 1;
    }
    const std::size_t last = upper(line).rfind(ending);
    if (last == std::string::npos || first >= last) {
        return "";
    }
    return with_slashes(line.substr(first, last + ending.size() - first));
}

/// The console's code page may have spoilt a printed path, so this looks for the known one that it stands for.
/// A path that stays spoilt names no file, and the link is then not cached.
std::string unspoilt(const std::string& path, const Strings& known) {
    if (has(known, path)) {
        return path;
    }
    const auto meant = std::ranges::find(known, ascii_of(path), ascii_of);
    if (meant == known.end()) {
        return path;
    }
    return *meant;
}

/// Notes a file that the linker read. If it searched for the file, each place where it may have looked is noted too.
void note_link_input(const std::string& printed, const Strings& arguments, const Strings& folders, Report& report) {
    Strings places;
    for (const std::string& folder : folders) {
        places.push_back(path_in(folder, name_of(printed)));
    }
    Strings known = arguments;
    append(known, places);
    const std::string path = unspoilt(printed, known);
    append_new(report.read, {path});
    if (!has(arguments, path) && upper(suffix_of(path)) == ".LIB") {
        append_new(report.missed, places);
    }
}

bool is_link_message(const std::string& line) {
    return code_at(line) != std::string::npos || contains(line, "error: ") || contains(line, "warning: ") ||
           line.starts_with(">>> ");
}

} // namespace

Strings msvc_search_dirs(const Tool& tool, const Step& step) {
    const Strings words = arguments_of(step);
    Strings folders = values_of(words, "I");
    append(folders, values_of(words, "external:I"));
    append(folders, tool.include_dirs);
    return folders;
}

Report read_msvc_compile(const Tool& tool, const Step& step, const Output& output) {
    Report report;
    Strings lines = lines_of(output.out + take_search_lists(output.err, report));
    if (!is_clang_cl(tool)) {
        report.search_dirs = msvc_search_dirs(tool, step);
        // It names the source before anything else.
        const Strings words = arguments_of(step);
        std::erase_if(lines, [&](const std::string& line) {
            return !contains(line, ":") && std::ranges::any_of(words, [&](const std::string& word) {
                return word.starts_with("/T") && word.ends_with(line);
            });
        });
    }
    for (const auto& [path, text] : output.files) {
        if (is_clang_cl(tool)) {
            report.read = parse_make_dependencies(text);
        } else {
            report.read = parse_source_dependencies(text);
        }
    }
    set_text(lines, report);
    return report;
}

Report read_msvc_link(const Tool& tool, const Step& step, const Output& output) {
    const Strings words = arguments_of(step);
    Strings folders{""}; // The linker looks in its working folder first.
    append(folders, values_of(words, "LIBPATH:"));
    append(folders, values_of(words, "libpath:"));
    append(folders, tool.lib_dirs);

    Report report;
    const auto file_in = is_clang_cl(tool) ? file_in_lld_line : library_in_link_line;
    Strings messages;
    for (const std::string& line : lines_of(output.out + "\n" + output.err)) {
        if (is_link_message(line)) {
            messages.push_back(line);
        } else if (const std::string path = file_in(line); !path.empty()) {
            note_link_input(path, words, folders, report);
        }
    }
    // link.exe names the libraries that it searches, and no object. If it named none, the list must stay empty.
    if (!is_clang_cl(tool) && !report.read.empty()) {
        std::ranges::copy_if(words, std::back_inserter(report.read), [](const std::string& word) {
            return is_absolute(word) && has(Strings{".obj", ".o"}, suffix_of(word));
        });
    }
    if (messages.empty() && !output.succeeded()) {
        messages = lines_of(output.err);
    }
    set_text(messages, report);
    if (contains(report.text, "LNK2038") || contains(report.text, "RuntimeLibrary")) {
        report.help = R"(a Library was built for the other C runtime: set compiler.crt to "dynamic" for /MD, )"
                      R"(or "static" for /MT)";
    } else if (contains(report.text, "LNK2019") || contains(report.text, "LNK2001") ||
               contains(report.text, "undefined symbol")) {
        report.help = "define it, or add the Library that has it to `libraries`";
    }
    return report;
}

} // namespace kbuild
