#include "resolve/tools.hpp"

#include "platform/windows_text.hpp"

#include "toolchains/compiler_locator.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Names ccache and its like. They can return a stale object, so the compiler behind them is called instead.
Strings compiler_caches(const SettingsReader& settings, Observer& observer) {
    return settings.list("search.launchers", observer);
}

Strings words_of(const SettingsReader& settings, const TomlValue& setting, Observer& observer) {
    const Profile& profile = settings.profile;
    Strings words;
    for (const TomlValue& item : setting.items) {
        words.push_back(profile.expand(item, variables_of(observer)));
    }
    if (setting.items.empty()) {
        // A path with a space in it is one word if such a file exists.
        const std::string text = profile.expand(setting, variables_of(observer));
        const bool one_file = name_of(text) != text && observer.is_file(path_in(setting.base, text));
        words = {text};
        if (!one_file) {
            words = split_words(text).value_or(words);
        }
    }
    if (words.empty()) {
        setting.fail("this names no program", "remove the setting, or name a compiler");
    }
    while (words.size() > 1 && has(compiler_caches(settings, observer), name_of(words.front()))) {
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
        if (has(compiler->traits().languages, Language::cxx)) {
            families.push_back(compiler->traits().name);
        }
    }
    const TomlValue* like = table.child("like");
    const TomlValue* program = table.child("program");
    if (like == nullptr || program == nullptr) {
        table.fail("toolchain." + table.key + " needs both `like` and `program`", help_for_toolchain_table());
    }
    if (!has(families, like->text)) {
        like->fail("there is no compiler family " + in_quotes(like->text), suggest(like->text, families));
    }
    Candidate candidate{.words = words_of(resolver.settings, *program, observer),
                        .origin = program->where,
                        .family = like->text,
                        .name = table.key};
    append(candidate.words, table.texts_at("flags"));
    return candidate;
}

/// Runs the locator, and gives the compilers of all the installations that it reports, newest first.
Strings located_compilers(const SettingsReader& settings, const Builder& builder, Observer& observer) {
    Strings compilers;
    for (const std::string& program : settings.list(locator::programs_key, observer)) {
        if (!observer.file(program).stamp.exists()) {
            continue;
        }
        for (const std::string& folder : settings.list(locator::records_key, observer)) {
            observer.glob(locator::records_pattern(folder));
        }
        const Work work = builder.cache.writable().work();
        const Step step{.command = {locator::command(program), work.path()}};
        const Output output = builder.processes.run(step, work.path(), 60 * second);
        if (!output.succeeded()) {
            observer.unrepeatable(program + " failed");
            continue;
        }
        for (const std::string& installation : lines_of(output.out)) {
            append(compilers, observer.glob(locator::compilers_pattern(installation)));
        }
    }
    locator::sort_newest_first(compilers);
    return compilers;
}

/// Gives the names or paths of the programs that one item of a search list stands for.
Strings programs_for(const Resolver& resolver, const std::string& pattern, Observer& observer) {
    if (pattern == locator::search_item) {
        return located_compilers(resolver.settings, resolver.builder, observer);
    }
    if (!contains(pattern, "*")) {
        return {pattern};
    }
    Strings names;
    for (const std::string& folder : folders_in_variable("PATH", observer)) {
        append_new(names, observer.list(folder, pattern));
    }
    return names;
}

} // namespace

ErrorDetails not_found(const std::string& message, const std::vector<Rejection>& tried, const std::string& help,
                       const Location& where) {
    constexpr std::size_t most_shown = 8;
    ErrorDetails error{.message = message, .location = where};
    for (const Rejection& one : tried) {
        if (error.notes.size() < most_shown) {
            error.notes.push_back("tried: " + one.what + ": " + one.why);
        }
        if (error.help.empty()) {
            error.help = one.help;
        }
    }
    if (!tried.empty()) {
        error.first_tried = tried.front().what + ": " + tried.front().why;
    }
    if (tried.size() > most_shown) {
        error.notes.push_back("tried: " + std::to_string(tried.size() - most_shown) +
                              " more, which `kbuild doctor -v` lists");
    }
    if (error.help.empty()) {
        error.help = help;
    }
    return error;
}

Rejection missing_program(const std::string& name) {
    if (is_absolute(name)) {
        return {.what = name, .why = "there is no such program"};
    }
    return {.what = name, .why = "it is not on PATH"};
}

std::string find_program(const SettingsReader& settings, const std::string& given, Observer& observer) {
    std::string name = program_file(given);
    const Strings caches = compiler_caches(settings, observer);
    const auto is_cache = [&](const std::string& path) { return has(caches, name_of(real_path(path))); };
    if (is_absolute(name) && !is_cache(name)) {
        if (observer.is_file(name) && can_execute(name)) {
            return name;
        }
        return "";
    }
    for (const std::string& folder : folders_in_variable("PATH", observer)) {
        if (std::string path = path_in(folder, name_of(name));
            observer.is_file(path) && can_execute(path) && !is_cache(path)) {
            return path;
        }
    }
    return "";
}

Candidate candidate_from(const Resolver& resolver, const TomlValue& setting, Observer& observer) {
    const TomlValue toolchains = resolver.settings.demanded("toolchain", observer).value_or(TomlValue{});
    if (const TomlValue* table = toolchains.child(setting.text)) {
        return declared(resolver, *table, observer);
    }
    return {words_of(resolver.settings, setting, observer), setting.where};
}

Strings find_launcher(const SettingsReader& settings, Observer& observer) {
    const std::optional<TomlValue> setting = settings.demanded("compiler.launcher", observer);
    if (!setting || (setting->text.empty() && setting->items.empty())) {
        return {};
    }
    Strings words = words_of(settings, *setting, observer);
    if (has(compiler_caches(settings, observer), name_of(words.front()))) {
        setting->fail(name_of(words.front()) + " cannot be the launcher, since it can return a stale object",
                      "name distcc or icecc; to share results between machines, set cache.shared.url");
    }
    const std::string name = std::exchange(words.front(), find_program(settings, words.front(), observer));
    if (words.front().empty()) {
        throw Error(Fault::failure, "the launcher " + in_quotes(name) + " was not found",
                    "install it, or remove compiler.launcher", setting->where);
    }
    return words;
}

Identified identify(const Resolver& resolver, const Candidate& candidate, Language language, Observer& observer) {
    Tool seed{.language = language, .program = find_program(resolver.settings, candidate.words.front(), observer)};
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
        for (const std::string& name : programs_for(resolver, pattern, observer)) {
            const std::string path = find_program(resolver.settings, name, observer);
            if (!path.empty() && seen.insert(real_path(path) + driver_mode_of(name)).second &&
                take({.words = {path}})) {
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
        // The C++ driver compiles C too, and is sure to match.
        setting = resolver.settings.demanded("compiler.cxx", observer);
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
                         resolver.settings.text("search.help.host", observer));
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

Strings expand_folders(const SettingsReader& settings, const std::string& pattern, Observer& observer) {
    constexpr std::string_view sites = "${site_packages}";
    Strings patterns;
    if (pattern.starts_with(sites)) {
        for (const std::string& site : settings.list("search.site_packages", observer)) {
            patterns.push_back(site + pattern.substr(sites.size()));
        }
    } else if (const auto expanded = settings.profile.try_expand(pattern, variables_of(observer))) {
        patterns.push_back(*expanded);
    }
    Strings folders;
    for (const std::string& one : patterns) {
        append_new(folders, observer.glob(one));
    }
    return folders;
}

} // namespace kbuild
