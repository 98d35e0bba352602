// Makes a profile from another tool's settings, and tries each of them first.
#include "verify/machine.hpp"
#include "verify/trial.hpp"

#include "toolchains/formats/foreign_settings.hpp"
#include "toolchains/toolchains.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

using Subject = ForeignGroup::Subject;

/// Gives the group's values in TOML, by key.
std::map<std::string, std::string> toml_values(const ForeignGroup& group) {
    std::map<std::string, std::string> values;
    for (const auto& [key, text] : group.texts) {
        values[key] = setting_text(text);
    }
    for (const auto& [key, list] : group.lists) {
        Strings items;
        std::ranges::transform(list, std::back_inserter(items), setting_text);
        values[key] = "[" + join(items, ", ") + "]";
    }
    return values;
}

/// A group for a compiler holds just one setting.
std::string only_key(const ForeignGroup& group) { return toml_values(group).begin()->first; }

/// Names what the group sets. Only the first working group of each name is taken.
std::string group_name(const ForeignGroup& group) {
    if (group.subject == Subject::library) {
        return group.table;
    }
    return group.table + "." + only_key(group);
}

void use_device_compiler(const Session& session) {
    const Backend& backend = state_of(session).registry.gpu_backend();
    // The last of a back end's compilers is the one that takes the most.
    const FoundCompiler found = device_compilers(state_of(session), backend, std::nullopt).back();
    if (!found.tool) {
        throw Error(Fault::failure, found.problem);
    }
    Strings settings = settings_for_any_gpu(*found.tool);
    settings.push_back(found.settings.front());
    const Source source = Source::text("trial" + device_language(backend).suffixes.front(), "\n");
    static_cast<void>(with_settings(session, settings).build({.kind = Kind::device, .sources = {source}}));
}

/// Throws if the part of the machine that the group speaks of does not work.
void use_subject(const Session& session, const ForeignGroup& group) {
    switch (group.subject) {
    case Subject::library:
        static_cast<void>(session.flags({group.table.substr(group.table.find('.') + 1)}));
        break;
    case Subject::host_compiler:
        static_cast<void>(session.build({.sources = {Source::text("trial.cpp", "int trial;\n")}}));
        break;
    case Subject::device_compiler:
        use_device_compiler(session);
        break;
    }
}

/// Says on one line why the group does not work under these settings. It is empty if the group works.
std::string problem_of(const Session& session, const ForeignGroup& group, const Strings& settings) {
    try {
        use_subject(with_settings(session, settings), group);
        return "";
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        std::string problem = error.message();
        if (!error.details().first_tried.empty()) {
            problem += "; tried: " + error.details().first_tried;
        }
        return replace_all(problem, "\n", " ");
    }
}

/// Gives the group as lines of a profile. If it has a problem, they are all comments.
std::string lines_of_group(const ForeignGroup& group, const std::string& path, const std::string& problem) {
    std::string lines = "# From " + toml_string(path);
    std::string prefix;
    if (!problem.empty()) {
        lines += ", and left out: " + problem;
        prefix = "# ";
    }
    lines += "\n";
    for (const auto& [key, value] : toml_values(group)) {
        lines += prefix + key + " = " + value + "\n";
    }
    return lines;
}

/// Gives the place of the line break that ends a table's heading. It adds the table if the profile lacks it.
std::size_t open_table(std::string& profile, const std::string& table) {
    const std::string heading = "\n[" + table + "]";
    if (!contains(profile, heading)) {
        profile += heading + "\n";
    }
    return profile.find('\n', profile.find(heading) + 1);
}

/// Turns the detected setting that the group replaces into a comment.
void comment_out_detected(std::string& profile, std::size_t table_start, const ForeignGroup& group) {
    std::string key = "provider";
    if (group.subject != Subject::library) {
        key = only_key(group);
    }
    const std::size_t line = profile.find("\n" + key + " = ", table_start);
    const std::size_t table_end = profile.find("\n[", table_start);
    if (line < table_end) {
        profile.insert(line + 1, "# ");
    }
}

} // namespace

ImportedProfile import_profile(const Session& session, const std::filesystem::path& file) {
    const std::string path = absolute_path(file.string());
    if (!stamp_of(path).is_file()) {
        throw Error(Fault::usage, "there is no file " + path, help_for_foreign_file);
    }
    const std::vector<ForeignGroup> groups = read_foreign_settings(path);
    ImportedProfile result{session.describe_machine()};
    if (groups.empty()) {
        result.notes.push_back(path + " has no " + foreign_settings_title);
    }
    Strings accepted_settings;
    Strings accepted_names;
    for (const ForeignGroup& group : groups) {
        const std::string name = group_name(group);
        if (has(accepted_names, name)) {
            continue;
        }
        Strings settings = accepted_settings;
        for (const auto& [key, value] : toml_values(group)) {
            settings.push_back(group.table + "." + key + "=" + value);
        }
        const std::string problem = problem_of(session, group, settings);
        const std::size_t table_start = open_table(result.text, group.table);
        if (problem.empty()) {
            comment_out_detected(result.text, table_start, group);
            accepted_settings = std::move(settings);
            accepted_names.push_back(name);
        } else {
            result.notes.push_back(name + " of " + path + " is left out: " + problem);
        }
        result.text.insert(table_start + 1, lines_of_group(group, path, problem));
    }
    return result;
}

std::filesystem::path find_importable(const Session& session) {
    for (const std::string& path : foreign_settings_paths(state_of(session).variables)) {
        if (stamp_of(path).is_file()) {
            return absolute_path(path);
        }
    }
    return {};
}

} // namespace kbuild
