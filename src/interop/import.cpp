// The compiler and BLAS settings of Theano, PyTensor and NumPy, as a profile.
#include "interop/ini.hpp"
#include "verify/machine.hpp"
#include "verify/trial.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

/// Settings of one table that stand or fall together.
struct Group {
    std::string table;
    std::map<std::string, std::string> values; ///< In TOML.
};

std::string list_of(Strings words) {
    std::ranges::transform(words, words.begin(), setting_text);
    return "[" + join(words, ", ") + "]";
}

class Importer {
public:
    explicit Importer(const std::string& path) : path_(path), values_(read_ini(path)) {
        take_theano();
        take_site();
    }

    std::vector<Group> groups;

private:
    /// Theano writes `[blas] ldflags`. PyTensor also takes `[global] blas__ldflags`.
    [[nodiscard]] std::string get(const std::string& section, const std::string& key) const {
        for (const std::string& name : {section + "." + key, "global." + section + "__" + key}) {
            if (const auto found = values_.find(name); found != values_.end()) {
                return found->second;
            }
        }
        return "";
    }

    void add(const std::string& table, const std::string& key, const std::string& value) {
        if (!value.empty()) {
            groups.push_back({table, {{key, setting_text(value)}}});
        }
    }

    void add_flags(const std::string& dialect, const std::string& value) {
        if (!value.empty()) {
            groups.push_back({"flags", {{dialect, list_of(split_words(value).value_or(split(value, " ")))}}});
        }
    }

    void take_theano() {
        add("compiler", "cxx", get("global", "cxx"));
        add_flags("gnu", get("gcc", "cxxflags"));
        add("compiler", "cuda_root", get("cuda", "root"));
        const std::string host = get("nvcc", "compiler_bindir");
        add("compiler", "cuda_host", stamp_of(host).is_folder() ? path_in(host, "g++") : host);
        add_flags("nvcc", get("nvcc", "flags"));
        add("library.blas", "flags", get("blas", "ldflags"));
        add("library.cudnn", "root", get("dnn", "base_path"));
    }

    [[nodiscard]] Strings folders(const std::string& section, const std::string& key) const {
        Strings all;
        for (const std::string& from : {section, std::string("default"), std::string("all")}) {
            for (const std::string& item : split(get(from, key), std::string(1, host::list_separator()))) {
                const std::string folder(trim(item));
                const std::string path = folder.starts_with('~') ? folder : path_in(parent_of(path_), folder);
                // NumPy passes over a missing folder, and the shared sections list many on the chance.
                append_new(all, from == section || stamp_of(path).is_folder() ? Strings{path} : Strings{});
            }
        }
        return all;
    }

    /// In NumPy's order of preference.
    void take_site() {
        for (const std::string section : {"mkl", "blis", "openblas", "atlas", "blas"}) {
            const std::string listed = get(section, "libraries") + "," + get(section, section + "_libs");
            const Strings libs = split(listed, ", ");
            if (libs.empty() && get(section, "library_dirs").empty()) {
                continue;
            }
            Group group{"library.blas", {{"libs", list_of(libs.empty() ? Strings{default_library(section)} : libs)}}};
            for (const auto& [ours, theirs] :
                 {std::pair("lib_dirs", "library_dirs"), {"include_dirs", "include_dirs"}}) {
                if (const Strings found = folders(section, theirs); !found.empty()) {
                    group.values[ours] = list_of(found);
                }
            }
            if (const std::string extra = get(section, "extra_link_args"); !extra.empty()) {
                group.values["link_flags.gnu"] = list_of(split_words(extra).value_or(split(extra, " ")));
            }
            groups.push_back(std::move(group));
        }
    }

    static std::string default_library(const std::string& section) { return section == "mkl" ? "mkl_rt" : section; }

    std::string path_;
    std::map<std::string, std::string> values_;
};

/// Why the group does not work on top of the settings before it, or nothing.
std::string problem_of(const Session& session, const Group& group, const Strings& settings) {
    try {
        const Session trial = with_settings(session, settings);
        const auto& [key, value] = *group.values.begin();
        if (group.table.starts_with("library.")) {
            static_cast<void>(trial.flags({group.table.substr(group.table.find('.') + 1)}));
        } else if (key == "cxx" || key == "gnu") {
            static_cast<void>(trial.build({.sources = {Source::text("trial.cpp", "int trial;\n")}}));
        } else {
            const std::vector<FoundCompiler> found =
                device_compilers(state_of(trial), state_of(trial).registry.gpu_backend(), std::nullopt);
            const FoundCompiler& full = found.back();
            if (!full.tool) {
                return full.problem;
            }
            static_cast<void>(
                with_settings(trial, {"target.gpus=sm_" + full.tool->gpu_archs.back(), full.settings.front()})
                    .build({.kind = Kind::device, .sources = {Source::text("trial.cu", "\n")}}));
        }
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        const Strings& notes = error.details().notes;
        return error.message() + (notes.empty() || !notes.front().starts_with("tried") ? "" : "; " + notes.front());
    }
    return "";
}

/// Puts `lines` at the top of a table. If they are in force, they displace what was detected.
void insert(std::string& text, const Group& group, const std::string& lines, bool in_force) {
    const std::string heading = "\n[" + group.table + "]";
    if (!contains(text, heading)) {
        text += heading + "\n";
    }
    const std::size_t start = text.find('\n', text.find(heading) + 1);
    const std::string displaced = group.table.starts_with("library.") ? "provider" : group.values.begin()->first;
    if (const std::size_t old = text.find("\n" + displaced + " = ", start); in_force && old < text.find("\n[", start)) {
        text.insert(old + 1, "# ");
    }
    text.insert(start + 1, lines);
}

} // namespace

ImportedProfile import_profile(const Session& session, const std::filesystem::path& file) {
    const std::string path = absolute_path(file.string());
    if (!stamp_of(path).is_file()) {
        throw Error(Fault::usage, "there is no file " + path, "name a .theanorc, a .pytensorrc or a site.cfg");
    }
    const Importer importer(path);
    ImportedProfile result{session.describe_machine()};
    if (importer.groups.empty()) {
        result.notes.push_back(path + " has no compiler or BLAS settings");
    }
    Strings accepted;
    Strings settled;
    for (const Group& group : importer.groups) {
        const bool library = group.table.starts_with("library.");
        const std::string name = library ? group.table : group.table + "." + group.values.begin()->first;
        if (has(settled, name)) {
            continue;
        }
        Strings settings = accepted;
        for (const auto& [key, value] : group.values) {
            settings.push_back(group.table + "." + key + "=" + value);
        }
        const std::string problem = replace_all(problem_of(session, group, settings), "\n", " ");
        std::string lines =
            "# From " + toml_string(path) + (problem.empty() ? "" : ", and left out: " + problem) + "\n";
        for (const auto& [key, value] : group.values) {
            lines += (problem.empty() ? "" : "# ") + key + " = " + value + "\n";
        }
        insert(result.text, group, lines, problem.empty());
        if (problem.empty()) {
            accepted = std::move(settings);
            settled.push_back(name);
        } else {
            result.notes.push_back(name + " of " + path + " is left out: " + problem);
        }
    }
    return result;
}

std::filesystem::path find_importable(const Session& session) {
    const Variables& variables = state_of(session).variables;
    Strings places;
    for (const char* name : {"PYTENSORRC", "THEANORC"}) {
        // Of several files in one of these, the last has the last word.
        const Strings listed = split(variables.get(name), std::string(1, host::list_separator()));
        places.insert(places.end(), listed.rbegin(), listed.rend());
    }
    places.emplace_back("site.cfg");
    if (const std::string home = host::home_folder(variables); !home.empty()) {
        for (const char* name : {".pytensorrc", ".pytensorrc.txt", ".theanorc", ".theanorc.txt", ".numpy-site.cfg"}) {
            places.push_back(path_in(home, name));
        }
    }
    const auto found = std::ranges::find_if(places, [](const std::string& path) { return stamp_of(path).is_file(); });
    return found == places.end() ? "" : absolute_path(*found);
}

} // namespace kbuild
