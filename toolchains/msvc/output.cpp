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
        word.resize(word.size() - (c == '"' ? (slashes + 1) / 2 : 0));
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

/// With those of its response files, and of the variables that cl reads options from.
Strings arguments_of(const Step& step) {
    Strings words;
    const auto add_variable = [&](const char* name) {
        const auto found = step.command.environment.find(name);
        append(words, found == step.command.environment.end() ? Strings{} : split_command_line(found->second));
    };
    add_variable("CL");
    for (const std::string& word : step.command.argv) {
        const auto file = word.starts_with('@') ? step.files.find(word.substr(1)) : step.files.end();
        append(words, file == step.files.end() ? Strings{word} : split_command_line(file->second.substr(3)));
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
            const bool apart = word.size() == option.size() + 1 && at + 1 < words.size();
            values.push_back(with_slashes(apart ? words[++at] : word.substr(option.size() + 1)));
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

/// Where the code of a message stands, as in "errore C2065:" or "warning LNK4098 :".
std::size_t code_at(const std::string& line) {
    for (const std::string_view family : {" LNK", " C", " D"}) {
        for (std::size_t at = line.find(family); at != std::string::npos; at = line.find(family, at + 1)) {
            const std::string_view rest = std::string_view(line).substr(at + family.size());
            if (rest.find_first_not_of("0123456789") == 4 && rest.find(':') < 7) {
                return at + 1;
            }
        }
    }
    return std::string::npos;
}

/// Spells a translated message's severity in English, going by its code.
std::string in_english(const std::string& line) {
    const std::size_t code = code_at(line);
    const std::size_t place = code == std::string::npos ? code : line.rfind(": ", code);
    if (place == std::string::npos) {
        return line;
    }
    const std::string severity = line.substr(place, code - place);
    const std::size_t colon = line.find(':', code);
    const std::string name = line.substr(code, line.find_first_of("0123456789", code) - code + 4);
    const bool warning =
        name.starts_with("C4") || name.starts_with("C5") || name.starts_with("LNK4") || name.starts_with("D9");
    const bool failed = contains(severity, "error") || (!warning && !contains(severity, "warning"));
    return std::string(trim(line.substr(0, place))) + (failed ? ": error: " : ": warning: ") + name +
           line.substr(colon);
}

void set_text(const Strings& lines, Report& report) {
    Strings english;
    for (const std::string& line : lines) {
        report.text += line + "\n";
        english.push_back(in_english(line));
    }
    report.diagnostics = parse_diagnostics(join(english, "\n"));
}

std::string ascii_of(const std::string& path) {
    std::string text = upper(with_slashes(path));
    std::erase_if(text, [](char c) { return static_cast<unsigned char>(c) > 127 || c == '?'; });
    return text;
}

/// The library in a line of /VERBOSE:LIB, or of lld's /VERBOSE. Empty if there is none.
std::string library_in(const Tool& tool, const std::string& line) {
    if (is_clang_cl(tool)) {
        const std::size_t at = line.find(": Reading ");
        const std::string path = at == std::string::npos || line.ends_with(')') ? "" : line.substr(at + 10);
        // Each import that it takes from a library is listed too, under the bare name of its DLL.
        if (!contains(with_slashes(path), "/") && !has(Strings{".LIB", ".A", ".OBJ", ".O"}, upper(suffix_of(path)))) {
            return "";
        }
        return with_slashes(path.substr(path.starts_with("/./") ? 2 : 0)); // As kbuild named it, before as_input.
    }
    const std::size_t drive = std::min(line.find(":\\"), line.find(":/"));
    const std::size_t first = drive != std::string::npos && drive > 0 ? drive - 1 : line.find("\\\\");
    const std::size_t last = upper(line).rfind(".LIB");
    return first < last && last != std::string::npos ? with_slashes(line.substr(first, last + 4 - first)) : "";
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
        report.read = is_clang_cl(tool) ? parse_make_dependencies(text) : parse_source_dependencies(text);
    }
    set_text(lines, report);
    return report;
}

Report read_msvc_link(const Tool& tool, const Step& step, const Output& output) {
    const Strings words = arguments_of(step);
    Strings folders{""};
    append(folders, values_of(words, "LIBPATH:"));
    append(folders, values_of(words, "libpath:"));
    append(folders, tool.lib_dirs);

    Report report;
    Strings said;
    for (const std::string& line : lines_of(output.out + "\n" + output.err)) {
        if (code_at(line) != std::string::npos || contains(line, "error: ") || contains(line, "warning: ") ||
            line.starts_with(">>> ")) {
            said.push_back(line);
        } else if (std::string path = library_in(tool, line); !path.empty()) {
            // The console's code page may have spoilt the path. One that is not recognised here is no file,
            // and the link is then not cached.
            Strings known = words;
            for (const std::string& folder : folders) {
                known.push_back(path_in(folder, name_of(path)));
            }
            const auto meant = has(known, path) ? known.end() : std::ranges::find(known, ascii_of(path), ascii_of);
            path = meant == known.end() ? path : *meant;
            append_new(report.read, {path});
            if (!has(words, path) && upper(suffix_of(path)) == ".LIB") {
                append_new(report.missed, Strings(known.end() - std::ssize(folders), known.end()));
            }
        }
    }
    // link.exe names the libraries that it searches, and no object. If it named none, the list must stay empty.
    const bool lacks_objects = !is_clang_cl(tool) && !report.read.empty();
    std::ranges::copy_if(words, std::back_inserter(report.read), [&](const std::string& word) {
        return lacks_objects && is_absolute(word) && has(Strings{".obj", ".o"}, suffix_of(word));
    });
    set_text(said.empty() && !output.succeeded() ? lines_of(output.err) : said, report);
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
