#include "resolve/environment.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Flags in the environment go with this machine's compilers, or with one that the environment names as well.
bool is_meant_for(const SettingsReader& settings, const Tool& tool, Observer& observer) {
    if (tool.os == host::os() && tool.arch == host::arch()) {
        return true;
    }
    observer.profile_table("compiler");
    const TomlValue& user = settings.profile.user();
    return user.find("compiler.cxx") == nullptr && user.find("compiler.c") == nullptr &&
           !(observer.variable("CXX") + observer.variable("CC")).empty();
}

Strings words_in(const std::string& variable, Observer& observer) {
    std::optional<Strings> words = split_words(observer.variable(variable));
    if (!words) {
        throw Error(Fault::usage, "a quote in " + variable + " is not closed",
                    "close it, or put a backslash before it: the value is split as a shell would split it",
                    {"environment variable " + variable});
    }
    return std::move(*words);
}

/// Compilers run in the module's folder, but the user wrote these paths for the working one.
PathPlaces from_working_folder(Observer& observer) {
    const auto folder = [&observer](const std::string& path) {
        // The loader expands $ORIGIN and @rpath, and the compiler puts its sysroot in place of "=".
        if (path.empty() || is_absolute(path) || has(std::string_view("$@="), path.front())) {
            return path;
        }
        return path_in(observer.working_folder(), path);
    };
    const auto file = [&observer, folder](const std::string& path) {
        std::string whole = folder(path);
        if (whole != path && observer.is_file(whole)) {
            return whole;
        }
        return path;
    };
    return {folder, file};
}

} // namespace

EnvironmentFlags environment_flags(const SettingsReader& settings, const std::vector<const Tool*>& tools,
                                   Observer& observer) {
    EnvironmentFlags flags;
    if (tools.empty() || !is_meant_for(settings, *tools.front(), observer)) {
        return flags;
    }
    const PathPlaces places = from_working_folder(observer);
    for (const Tool* tool : tools) {
        const bool is_c = tool->language == Language::c;
        Strings words = words_in("CPPFLAGS", observer);
        append(words, words_in(is_c ? "CFLAGS" : "CXXFLAGS", observer));
        EnvironmentFlags::Compile compile = read_compile_flags(*tool, words, places);
        drop_implicit_folders(compile.include_dirs, tool->include_dirs);
        if (is_c) {
            flags.c = std::move(compile);
        } else {
            flags.cxx = std::move(compile);
        }
    }
    read_link_flags(*tools.front(), words_in("LDFLAGS", observer), places, flags);
    return flags;
}

void drop_implicit_folders(Strings& folders, const Strings& implicit) {
    if (folders.empty()) {
        return;
    }
    std::set<std::string> real;
    for (const std::string& folder : implicit) {
        real.insert(real_path(folder));
    }
    std::erase_if(folders, [&](const std::string& folder) { return real.contains(real_path(folder)); });
}

} // namespace kbuild
