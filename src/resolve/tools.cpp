#include "resolve/tools.hpp"

#include "platform/windows_text.hpp"
#include "resolve/windows.hpp"

namespace kbuild {
namespace {

Strings words_of(const Resolver& resolver, const TomlValue& setting, Observer& observer) {
    const Profile& profile = resolver.settings.profile;
    Strings words;
    for (const TomlValue& item : setting.items) {
        words.push_back(profile.expand(item, variables_of(observer)));
    }
    if (setting.items.empty()) {
        // A path with a space in it is one word if such a file exists.
        const std::string text = profile.expand(setting, variables_of(observer));
        const bool one_file = name_of(text) != text && observer.is_file(path_in(setting.base, text));
        words = one_file ? Strings{text} : split_words(text).value_or(Strings{text});
    }
    if (words.empty()) {
        setting.fail("this names no program", "remove the setting, or name a compiler");
    }
    while (words.size() > 1 && has(resolver.settings.list("search.launchers", observer), name_of(words.front()))) {
        words.erase(words.begin());
    }
    if (contains(words.front(), "/") && !is_absolute(words.front())) {
        observer.working_folder();
        words.front() = path_in(setting.base, words.front());
    }
    return words;
}

Candidate declared(const Resolver& resolver, const TomlValue& table, Observer& observer) {
    Strings families;
    for (const Compiler* compiler : resolver.registry.compilers()) {
        append(families,
               has(compiler->traits().languages, Language::cxx) ? Strings{compiler->traits().name} : Strings{});
    }
    const TomlValue* like = table.child("like");
    const TomlValue* program = table.child("program");
    if (like == nullptr || program == nullptr) {
        table.fail("toolchain." + table.key + " needs both `like` and `program`",
                   R"(write, say, like = "clang" and program = "icpx")");
    }
    if (!has(families, like->text)) {
        like->fail("there is no compiler family " + in_quotes(like->text), suggest(like->text, families));
    }
    Candidate candidate{words_of(resolver, *program, observer), program->where, like->text, table.key};
    append(candidate.words, table.texts_at("flags"));
    return candidate;
}

} // namespace

ErrorDetails not_found(const std::string& message, const std::vector<Rejection>& tried, const std::string& help,
                       const Location& where) {
    constexpr std::size_t most_shown = 8;
    ErrorDetails error{Fault::failure, message, "", where};
    for (const Rejection& one : tried) {
        if (error.notes.size() < most_shown) {
            error.notes.push_back("tried: " + one.what + ": " + one.why);
        }
        error.help = error.help.empty() ? one.help : error.help;
    }
    if (tried.size() > most_shown) {
        error.notes.push_back("tried: " + std::to_string(tried.size() - most_shown) +
                              " more, which `kbuild doctor -v` lists");
    }
    error.help = error.help.empty() ? help : error.help;
    return error;
}

Rejection missing_program(const std::string& name) {
    return {name, is_absolute(name) ? "there is no such program" : "it is not on PATH"};
}

std::string find_program(const Resolver& resolver, const std::string& given, Observer& observer) {
    const std::string name = program_file(given);
    const Strings launchers = resolver.settings.list("search.launchers", observer);
    const auto is_launcher = [&](const std::string& path) { return has(launchers, name_of(real_path(path))); };
    if (is_absolute(name) && !is_launcher(name)) {
        return observer.is_file(name) && can_execute(name) ? name : "";
    }
    for (const std::string& folder : folders_in_variable("PATH", observer)) {
        if (std::string path = path_in(folder, name_of(name));
            observer.is_file(path) && can_execute(path) && !is_launcher(path)) {
            return path;
        }
    }
    return "";
}

Candidate candidate_from(const Resolver& resolver, const TomlValue& setting, Observer& observer) {
    const std::optional<TomlValue> toolchains = resolver.settings.demanded("toolchain", observer);
    if (const TomlValue* table = toolchains ? toolchains->child(setting.text) : nullptr) {
        return declared(resolver, *table, observer);
    }
    return {words_of(resolver, setting, observer), setting.where};
}

Strings find_launcher(const Resolver& resolver, Observer& observer) {
    const std::optional<TomlValue> setting = resolver.settings.demanded("compiler.launcher", observer);
    if (!setting || (setting->text.empty() && setting->items.empty())) {
        return {};
    }
    Strings words = words_of(resolver, *setting, observer);
    if (has(resolver.settings.list("search.launchers", observer), name_of(words.front()))) {
        setting->fail(name_of(words.front()) + " cannot be the launcher, since it can return a stale object",
                      "name distcc or icecc; to share results between machines, set cache.shared.url");
    }
    const std::string name = std::exchange(words.front(), find_program(resolver, words.front(), observer));
    if (words.front().empty()) {
        throw Error(Fault::failure, "the launcher " + in_quotes(name) + " was not found",
                    "install it, or remove compiler.launcher", setting->where);
    }
    return words;
}

Identified identify(const Resolver& resolver, const Candidate& candidate, Language language, Observer& observer) {
    Tool seed{.language = language, .program = find_program(resolver, candidate.words.front(), observer)};
    if (seed.program.empty()) {
        return {.rejection = missing_program(candidate.words.front())};
    }
    seed.arguments.assign(candidate.words.begin() + 1, candidate.words.end());
    seed.family = candidate.family;
    seed.name = candidate.name;
    return identify(resolver, seed, observer);
}

void each_host_candidate(const Resolver& resolver, Language language, Observer& observer,
                         const std::function<bool(const Candidate&)>& take) {
    std::set<std::string> seen;
    for (const std::string& pattern :
         resolver.settings.list("search." + resolver.registry.traits_of(language).name, observer)) {
        Strings names = pattern == "vswhere:" ? visual_studio_compilers(resolver, observer) : Strings{pattern};
        if (contains(pattern, "*")) {
            names.clear();
            for (const std::string& folder : folders_in_variable("PATH", observer)) {
                append_new(names, observer.list(folder, pattern));
            }
        }
        for (const std::string& name : names) {
            // clang and clang-cl are one file, and so two compilers, but g++ and g++-12 are one.
            const std::string path = find_program(resolver, name, observer);
            if (!path.empty() && seen.insert(real_path(path) + (contains(name, "-cl") ? "cl" : "")).second &&
                take({{path}})) {
                return;
            }
        }
    }
    const TomlValue toolchains = resolver.settings.demanded("toolchain", observer).value_or(TomlValue{});
    for (const TomlValue& table : toolchains.items) {
        if (take(declared(resolver, table, observer))) {
            return;
        }
    }
}

ToolChoice choose_host(const Resolver& resolver, Language language, Observer& observer) {
    ToolChoice choice;
    const auto consider = [&](const Candidate& candidate) {
        Identified found = identify(resolver, candidate, language, observer);
        if (const auto os = resolver.settings.get("target.os", observer);
            os && found.tool && found.tool->os != os->text) {
            found = {{}, {found.tool->program, "it builds for " + found.tool->os + ", and target.os is " + os->text}};
        }
        choice.tool = std::move(found.tool);
        choice.origin = candidate.origin;
        if (!choice.tool) {
            choice.tried.push_back(std::move(found.rejection));
        }
        return choice.tool.has_value();
    };
    std::optional<TomlValue> setting =
        resolver.settings.demanded("compiler." + resolver.registry.traits_of(language).name, observer);
    if (!setting && language == Language::c) {
        setting =
            resolver.settings.demanded("compiler.cxx", observer); // Its driver compiles C too, and is sure to match.
    }
    if (setting) {
        consider(candidate_from(resolver, *setting, observer));
    } else {
        each_host_candidate(resolver, language, observer, consider);
    }
    return choice;
}

ErrorDetails no_host_compiler(const Resolver& resolver, Language language, const ToolChoice& choice,
                              Observer& observer) {
    const std::string what = resolver.registry.traits_of(language).title + " compiler";
    if (choice.origin.file.empty()) {
        return not_found("no working " + what + " was found", choice.tried,
                         resolver.settings.get("search.help.host", observer).value_or(TomlValue{}).text);
    }
    return not_found("the " + what + " that was asked for cannot be used", choice.tried,
                     "correct that setting, or remove it to let kbuild choose", choice.origin);
}

Tool host_tool(const Resolver& resolver, Language language, Observer& observer) {
    ToolChoice choice = choose_host(resolver, language, observer);
    if (!choice.tool) {
        throw Error(no_host_compiler(resolver, language, choice, observer));
    }
    return std::move(*choice.tool);
}

bool is_system_folder(const Resolver& resolver, const std::string& folder, Observer& observer) {
    const std::string real = real_path(folder);
    return std::ranges::any_of(
        resolver.settings.list("search.system_lib_dirs", observer),
        [&](const std::string& pattern) { return real == real_path(replace_all(pattern, "{arch}", host::arch())); });
}

Strings expand_folders(const Resolver& resolver, const std::string& pattern, Observer& observer) {
    constexpr std::string_view sites = "${site_packages}";
    Strings patterns;
    if (pattern.starts_with(sites)) {
        for (const std::string& site : resolver.settings.list("search.site_packages", observer)) {
            patterns.push_back(site + pattern.substr(sites.size()));
        }
    } else if (const auto expanded = resolver.settings.profile.try_expand(pattern, variables_of(observer))) {
        patterns.push_back(*expanded);
    }
    Strings folders;
    for (const std::string& one : patterns) {
        append_new(folders, observer.glob(one));
    }
    return folders;
}

} // namespace kbuild
