#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

/// Gives the text of a new profile: another tool's settings if there are any to import, or else this machine's.
std::string first_profile(Invocation& invocation) {
    const Session& session = invocation.session();
    std::filesystem::path older;
    if (invocation.has("from")) {
        older = invocation.text("from");
    } else if (!invocation.has("no-import")) {
        older = find_importable(session);
    }
    if (older.empty() && !invocation.has("from")) {
        return session.describe_machine();
    }
    invocation.say("importing " + older.string());
    const ImportedProfile imported = import_profile(session, older);
    for (const std::string& note : imported.notes) {
        invocation.say("note: " + note);
    }
    return imported.text;
}

int run_export(Invocation& invocation) {
    const std::string system = invocation.text("to");
    if (system != "cmake" && system != "meson") {
        throw Error(Fault::usage, "kbuild profile export needs --to cmake or --to meson");
    }
    const std::string text =
        export_profile(invocation.session(), system == "cmake" ? BuildSystem::cmake : BuildSystem::meson);
    const std::string json = fields_to_json({{"text", text}});
    if (invocation.has("output") && invocation.text("output") != "-") {
        OutputFile(invocation.text("output"), OutputKind::exported_profile).write(text);
        invocation.print_result("", json);
    } else {
        invocation.print_result(text, json);
    }
    return 0;
}

int run_init(Invocation& invocation) {
    const Session& session = invocation.session();
    std::string named = invocation.text("output");
    if (const Words operands = invocation.operands(); operands.size() > 1) {
        named = operands[1];
    }
    const std::string text = first_profile(invocation);
    if (named == "-") {
        invocation.print_result(text, fields_to_json({{"text", text}}));
        return 0;
    }
    const std::filesystem::path path =
        named.empty() ? session.default_profile_path() : std::filesystem::absolute(named);
    OutputFile(path.string(), OutputKind::profile).write(text);
    invocation.print_result(path.string() + "\n", fields_to_json({{"profile", path.string()}, {"text", text}}));
    return 0;
}

/// A line number helps only in a file that the user can open.
std::string origin_text(const Setting& setting) {
    if (setting.is_bundled || setting.origin.file == "--set") {
        return setting.origin.file;
    }
    return Location{.file = setting.origin.file, .line = setting.origin.line}.str();
}

int run_show(Invocation& invocation) {
    const std::vector<Setting> settings = invocation.session().settings();
    Table table;
    for (const Setting& one : settings) {
        const bool is_bundled_search_list = one.is_bundled && one.key.starts_with("search.");
        if (!is_bundled_search_list || invocation.has("verbose")) {
            table.push_back({one.key + " = " + one.value, "# " + origin_text(one)});
        }
    }
    invocation.print_result(aligned(table), to_json(settings));
    return 0;
}

int run_profile(Invocation& invocation) {
    const std::string action = invocation.action({"init", "show", "export"});
    if (action == "init") {
        return run_init(invocation);
    }
    if (action == "export") {
        return run_export(invocation);
    }
    return run_show(invocation);
}

} // namespace

Verb profile_verb() {
    return {.name = "profile",
            .operands = "init|show|export",
            .summary = "Writes a profile of this machine, shows the settings in force, or exports them.\n"
                       "`show` says where each came from; with -v it adds the bundled search lists.",
            .options = {{"output,o", "FILE", "where `init` or `export` writes; - is standard output"},
                        {"from", "FILE", "another tool's configuration file, for `init` to import"},
                        {"no-import", nullptr, "keep `init` from looking for one"},
                        {"to", "cmake|meson", "`export` a CMake toolchain file, or a Meson machine file"}},
            .run = run_profile};
}

} // namespace kbuild::cli
