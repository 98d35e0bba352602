// Stands in for Microsoft's and NVIDIA's programs, as their documentation describes them. Its file name says which.
// As cl it speaks Italian, in code page 850.
#include "platform/files.hpp"
#include "platform/self.hpp"
#include "platform/windows_text.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace kbuild {
namespace {

void say(const std::string& text) { std::printf("%s\n", text.c_str()); }

std::string joined_value(const Strings& argv, const std::string& option) {
    return line_after(join(argv, "\n"), option).value_or("");
}

std::string next_value(const Strings& argv, const std::string& option) {
    const auto found = std::ranges::find(argv, option);
    return found == argv.end() || found + 1 == argv.end() ? "" : found[1];
}

std::string find_through(const Strings& folders, const std::string& name) {
    for (const std::string& folder : folders) {
        if (const std::string path = absolute_path(path_in(folder, name)); stamp_of(path).is_file()) {
            return path;
        }
    }
    return "";
}

/// The real one reports paths in lower case, which only Windows forgives.
std::string json_path(std::string path) {
    if (host::os() == "windows") {
        std::ranges::transform(path, path.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
        path = replace_all(with_slashes(path), "/", "\\\\");
    }
    return in_quotes(path);
}

int compile(const Strings& argv, Strings folders) {
    const std::string source = joined_value(argv, "/Tp");
    for (auto word = argv.rbegin(); word != argv.rend(); ++word) {
        folders.insert(folders.begin(), word->starts_with("/I") ? 1 : 0, word->substr(2));
    }
    say(name_of(source));
    std::string object = read_file(source);
    if (contains(object, "mistake")) {
        say(source + "(1,5): errore C2065: 'mistake': l'identificatore non \x8A dichiarato");
        return 2;
    }
    Strings includes;
    if (const auto name = line_after(object, "#include <")) {
        const std::string path = find_through(folders, name->substr(0, name->size() - 1));
        object += read_file(path);
        includes.push_back(json_path(path));
    }
    write_file(joined_value(argv, "/Fo"), object + (has(argv, "/MT") ? " /MT" : " /MD"));
    write_file(next_value(argv, "/sourceDependencies"), R"({"Version": "1.1", "Data": {"Source": )" +
                                                            json_path(absolute_path(source)) + R"(, "Includes": [)" +
                                                            join(includes, ", ") + "]}}");
    return 0;
}

int link(const Strings& argv) {
    const std::string library =
        find_through(split(Variables().get("LIB"), ";"), has(argv, "/MT") ? "libcmt.lib" : "msvcrt.lib");
    std::string dll = read_file(library);
    for (auto word = std::ranges::find(argv, "/link"); word != argv.end(); ++word) {
        dll += word->ends_with(".obj") ? read_file(*word) : "";
    }
    say("Ricerca delle librerie\n    Ricerca in " + library + " in corso:\nRicerca delle librerie completata");
    write_file(joined_value(argv, "/Fe"), dll);
    return 0;
}

int cl(const Strings& argv) {
    const Strings folders = split(Variables().get("INCLUDE"), ";");
    if (has(argv, "/EP")) {
        say("kbuild_msvc " + read_file(parent_of(argv.front()) + "/version") + "\nkbuild_arch x86_64");
        say(find_through(folders, "stdio.h").empty() ? "kbuild_lacks 1" : "");
        return 0;
    }
    if (has(argv, "/c") || has(argv, "/link")) {
        return has(argv, "/c") ? compile(argv, folders) : link(argv);
    }
    std::fputs("cl : Errore della riga di comando D8003 : nome file di origine mancante\n", stderr);
    return 2;
}

int vswhere(const Strings& argv) {
    const bool right = next_value(argv, "-products") == "*" && has(argv, "-utf8") &&
                       next_value(argv, "-requires") == "Microsoft.VisualStudio.Component.VC.Tools.x86.x64" &&
                       next_value(argv, "-property") == "installationPath";
    say(right ? read_file(parent_of(argv.front()) + "/studios") : "");
    return 0;
}

/// It takes no toolset after 14.4x.
int nvcc(const Strings& argv) {
    if (has(argv, "--version") || has(argv, "--list-gpu-code")) {
        say(has(argv, "--version") ? "Cuda compilation tools, release 13.0, V13.0.88" : "sm_90");
    } else if (contains(next_value(argv, "-ccbin"), "/14.5")) {
        say("host_config.h(164): fatal error C1189: #error:  -- unsupported Microsoft Visual Studio version!");
        return 2;
    }
    return 0;
}

int run(const Strings& argv) {
    const std::string name = replace_all(name_of(argv.front()), ".exe", "");
    if (name == "cl" || name == "vswhere" || name == "nvcc") {
        return name == "cl" ? cl(argv) : name == "nvcc" ? nvcc(argv) : vswhere(argv);
    }
    if (name == "sleep") {
        std::this_thread::sleep_for(std::chrono::minutes(2));
    }
    if (name == "crash") {
        self::become_disposable();
        __builtin_trap();
    }
    self::take_standard_output()(join({argv.begin() + 1, argv.end()}, "|") + "|" + working_folder() + "|" +
                                 Variables().get("Word"));
    return 3;
}

} // namespace
} // namespace kbuild

int main(int count, char** words) { return kbuild::run(kbuild::self::begin(count, words)); }
