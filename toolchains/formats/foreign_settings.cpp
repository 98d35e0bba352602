#include "toolchains/formats/foreign_settings.hpp"

#include "platform/files.hpp"
#include "toolchains/formats/ini.hpp"

namespace kbuild {
namespace {

Strings split_foreign_flags(const std::string& text) { return split_words(text).value_or(split(text, " ")); }

Strings split_path_list(const std::string& text) { return split(text, std::string(1, host::list_separator())); }

class ForeignFile {
public:
    explicit ForeignFile(const std::string& path) : path_(path), values_(read_ini(path)) {}

    std::vector<ForeignGroup> read() && {
        take_theano();
        // This is NumPy's order of preference.
        for (const char* section : {"mkl", "blis", "openblas", "atlas", "blas"}) {
            take_site_section(section);
        }
        return std::move(groups_);
    }

private:
    using Subject = ForeignGroup::Subject;

    /// Theano writes `[blas] ldflags`. PyTensor also takes `[global] blas__ldflags`.
    [[nodiscard]] std::string get(const std::string& section, const std::string& key) const {
        for (const std::string& name : {section + "." + key, "global." + section + "__" + key}) {
            if (const auto found = values_.find(name); found != values_.end()) {
                return found->second;
            }
        }
        return "";
    }

    void add_text(Subject subject, const std::string& table, const std::string& key, const std::string& value) {
        if (!value.empty()) {
            groups_.push_back({.subject = subject, .table = table, .texts = {{key, value}}});
        }
    }

    void add_flags(Subject subject, const std::string& dialect, const std::string& value) {
        if (!value.empty()) {
            groups_.push_back({.subject = subject, .table = "flags", .lists = {{dialect, split_foreign_flags(value)}}});
        }
    }

    void take_theano() {
        std::string cuda_host = get("nvcc", "compiler_bindir");
        if (stamp_of(cuda_host).is_folder()) {
            cuda_host = path_in(cuda_host, "g++");
        }
        add_text(Subject::host_compiler, "compiler", "cxx", get("global", "cxx"));
        add_flags(Subject::host_compiler, "gnu", get("gcc", "cxxflags"));
        add_text(Subject::device_compiler, "compiler", "cuda_root", get("cuda", "root"));
        add_text(Subject::device_compiler, "compiler", "cuda_host", cuda_host);
        add_flags(Subject::device_compiler, "nvcc", get("nvcc", "flags"));
        add_text(Subject::library, "library.blas", "flags", get("blas", "ldflags"));
        add_text(Subject::library, "library.cudnn", "root", get("dnn", "base_path"));
    }

    /// Gives the folders that a section of site.cfg lists, followed by those that all sections share.
    [[nodiscard]] Strings site_folders(const std::string& section, const std::string& key) const {
        Strings folders;
        for (const std::string& from : Strings{section, "default", "all"}) {
            for (const std::string& item : split_path_list(get(from, key))) {
                std::string folder(trim(item));
                if (!folder.starts_with('~')) {
                    folder = path_in(parent_of(path_), folder);
                }
                // NumPy passes over a missing folder, and the shared sections list many that may not exist.
                if (from == section || stamp_of(folder).is_folder()) {
                    append_new(folders, {folder});
                }
            }
        }
        return folders;
    }

    void take_site_section(const std::string& section) {
        Strings libs = split(get(section, "libraries") + "," + get(section, section + "_libs"), ", ");
        if (libs.empty() && get(section, "library_dirs").empty()) {
            return;
        }
        if (libs.empty()) {
            libs.push_back(section == "mkl" ? "mkl_rt" : section);
        }
        ForeignGroup group{.subject = Subject::library, .table = "library.blas", .lists = {{"libs", libs}}};
        for (const auto& [ours, theirs] : {std::pair("lib_dirs", "library_dirs"), {"include_dirs", "include_dirs"}}) {
            if (const Strings folders = site_folders(section, theirs); !folders.empty()) {
                group.lists[ours] = folders;
            }
        }
        if (const std::string extra = get(section, "extra_link_args"); !extra.empty()) {
            group.lists["link_flags.gnu"] = split_foreign_flags(extra);
        }
        groups_.push_back(std::move(group));
    }

    std::string path_;
    std::map<std::string, std::string> values_;
    std::vector<ForeignGroup> groups_;
};

} // namespace

std::vector<ForeignGroup> read_foreign_settings(const std::string& path) { return ForeignFile(path).read(); }

Strings foreign_settings_paths(const Variables& variables) {
    Strings paths;
    for (const char* name : {"PYTENSORRC", "THEANORC"}) {
        // If one of these lists several files, the last one wins.
        const Strings listed = split_path_list(variables.get(name));
        paths.insert(paths.end(), listed.rbegin(), listed.rend());
    }
    paths.emplace_back("site.cfg");
    if (const std::string home = host::home_folder(variables); !home.empty()) {
        for (const char* name : {".pytensorrc", ".pytensorrc.txt", ".theanorc", ".theanorc.txt", ".numpy-site.cfg"}) {
            paths.push_back(path_in(home, name));
        }
    }
    return paths;
}

} // namespace kbuild
