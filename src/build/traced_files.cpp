#include "build/traced_files.hpp"

namespace kbuild {
namespace {

/// Where the loader looks up a library that none of its own folders holds.
constexpr const char* loader_index = "/etc/ld.so.cache";

/// The kernel's own files describe processes and hardware, and differ from one moment to the next.
bool belongs_to_kernel(const std::string& path) {
    if (path.starts_with("/dev/shm/")) {
        return false;
    }
    return std::ranges::any_of(std::array{"/proc", "/sys", "/dev"},
                               [&](const char* top) { return path == top || below(top, path); });
}

/// Says whether a program asked the loader for a library that was then not mapped.
bool has_vain_search(const TracedProgram& program) {
    std::set<std::string> mapped;
    std::ranges::transform(program.libraries, std::inserter(mapped, mapped.end()), name_of);
    return !std::ranges::all_of(program.libraries_sought,
                                [&](std::string_view name) { return mapped.contains(std::string(name)); });
}

Strings system_folders_of(const TracedProgram& program) {
    Strings folders{"/lib", "/usr/lib"};
    for (const std::string_view library : program.libraries) {
        if (name_of(library).starts_with("libc.so")) {
            append_new(folders, {parent_of(library), parent_of(real_path(std::string(library)))});
        }
    }
    return folders;
}

class FileEvidence {
public:
    FileEvidence(const Trace& trace, const StepSite& site, const std::string& cache, const IsInKey& is_in_key,
                 Observer& observer)
        : trace_(trace), site_(site), cache_(cache), is_in_key_(is_in_key), observer_(observer),
          recorder_(site, observer) {}

    Strings record() {
        Strings opened;
        for (const auto& [text, uses] : trace_.paths) {
            const std::optional<std::string> path = input_path(text);
            if (path && uses.has(TraceEvent::created)) {
                record_side_output(*path);
            } else if (path && record_path(*path, uses) && uses.has(TraceEvent::read)) {
                opened.push_back(*path);
            }
        }
        for (const auto& [folder, names] : trace_.missing) {
            record_missing(folder, names);
        }
        std::set<std::string> library_names;
        for (const TracedProgram& program : trace_.programs) {
            record_interpreter(program);
            library_names.merge(record_library_search(program));
        }
        observer_.ask(loader_index,
                      {Question::Topic::loader_entries, join({library_names.begin(), library_names.end()}, "/")});
        record_times_of_twins(opened);
        std::ranges::sort(opened);
        return opened;
    }

private:
    /// Gives nothing for a path that is no input.
    [[nodiscard]] std::optional<std::string> input_path(std::string_view text) const {
        constexpr std::string_view own_folder = "/proc/self/cwd/";
        std::optional<std::string> path =
            recorder_.placed(text.starts_with(own_folder) ? text.substr(own_folder.size()) : text);
        if (path && (belongs_to_kernel(*path) || is_in_key_(*path))) {
            return std::nullopt;
        }
        return path;
    }

    /// A tool can turn a relative path into an absolute one. What it then sees says nothing of a copy of the folder.
    void tie_to_folder_if_needed(const std::string& path, const PathUses& uses, bool is_folder) {
        const std::string& root = observer_.world().root;
        if (site_.folder != root || root == "/" || path == root || path.empty() || path == cache_ ||
            below(cache_, path) || below(path, cache_)) {
            return;
        }
        const bool left_folder = uses.has(TraceEvent::entered);
        const bool resolved_folder = is_folder && !is_absolute(path) && uses.has(TraceEvent::resolved);
        if (left_folder || resolved_folder || below(root, path)) {
            observer_.module_folder();
        }
    }

    /// A file that the step leaves outside its work folder, such as a linker's map, is made again if it goes.
    void record_side_output(const std::string& path) {
        if (recorder_.stamp(path).is_file()) {
            observer_.type_of(path, recorder_.stamp(path));
        }
    }

    /// Returns true if the path is a file.
    bool record_path(const std::string& path, const PathUses& uses) {
        if (uses.has(TraceEvent::matched)) {
            observer_.glob(path);
        }
        const Stamp stamp = recorder_.stamp(path);
        tie_to_folder_if_needed(path, uses, stamp.is_folder());
        if (uses.has(TraceEvent::resolved)) {
            recorder_.links(path);
        }
        const bool was_opened = uses.has(TraceEvent::read) || uses.has(TraceEvent::library);
        if (stamp.is_folder()) {
            record_folder(path, uses);
        } else if (stamp.is_file()) {
            record_file(path, uses);
        } else if (was_opened || uses.has(TraceEvent::runnable)) {
            recorder_.content(path); // It is gone, or is a pipe or a device, so the result is not cached.
        } else if (!uses.has(TraceEvent::matched)) {
            recorder_.existence(path);
        }
        return stamp.is_file();
    }

    void record_folder(const std::string& path, const PathUses& uses) {
        if (uses.has(TraceEvent::listed) || uses.has(TraceEvent::denied)) {
            recorder_.listing(path);
        } else if (path != observer_.world().root && !below(path, site_.work) && !below(cache_, path)) {
            recorder_.existence(path);
        }
    }

    /// A file that was only examined counts by its content, since Python takes its size and time for that.
    void record_file(const std::string& path, const PathUses& uses) {
        if (uses.has(TraceEvent::runnable) || uses.has(TraceEvent::denied)) {
            recorder_.program(path);
        } else if (uses.has(TraceEvent::read) || uses.has(TraceEvent::examined) || uses.has(TraceEvent::library) ||
                   uses.has(TraceEvent::resolved)) {
            recorder_.content(path);
        } else {
            recorder_.existence(path);
        }
    }

    void record_missing(std::string_view text, const std::vector<std::string_view>& names) {
        const std::optional<std::string> folder = input_path(text);
        const auto folder_uses = trace_.paths.find(text.substr(0, text.size() - 1));
        if (!folder || (folder_uses != trace_.paths.end() && folder_uses->second.has(TraceEvent::created))) {
            return;
        }
        if (is_absolute(*folder)) {
            tie_to_folder_if_needed(path_in(*folder, names.front()), {}, false);
        }
        for (const std::string& path : observer_.missing_in(*folder, names)) {
            // A tool also meets "no such file" when it runs a script whose interpreter is missing.
            if (!is_in_key_(path)) {
                recorder_.existence(path);
                observer_.unrepeatable("a tool did not find " + path + ", which exists now");
            }
        }
    }

    /// Under `#pragma once`, GCC takes two files with the same text for one if they also have the same time.
    void record_times_of_twins(const Strings& opened) {
        std::map<Digest, Strings> by_content;
        for (const std::string& path : opened) {
            by_content[observer_.digest_seen(path)].push_back(path);
        }
        for (const auto& [content, paths] : by_content) {
            const auto is_another = [&](const std::string& path) {
                return recorder_.stamp(path).inode != recorder_.stamp(paths.front()).inode;
            };
            if (std::ranges::any_of(paths, is_another) &&
                contains(read_start(observer_.world().locate(paths.front()), 1U << 16U), "pragma once")) {
                std::ranges::for_each(paths, [&](const std::string& path) { observer_.modification_time(path); });
            }
        }
    }

    /// The kernel opens the interpreter, and gives its path as the first argument.
    void record_interpreter(const TracedProgram& program) {
        if (!is_script(program, site_) || program.arguments.empty()) {
            return;
        }
        if (const std::optional<std::string> interpreter = input_path(program.arguments.front())) {
            recorder_.program(*interpreter);
        }
    }

    /// A library that appears in one of the loader's folders may take the place of another. Returns the names sought.
    std::set<std::string> record_library_search(const TracedProgram& program) {
        std::set<std::string> names(program.libraries_sought.begin(), program.libraries_sought.end());
        for (const std::string_view library : program.libraries) {
            if (!is_in_key_(std::string(library))) {
                names.insert(name_of(library));
            }
        }
        std::vector<std::string_view> sought(names.begin(), names.end());
        // It looks first in these folders, for builds that suit the processor.
        sought.insert(sought.end(), {"glibc-hwcaps", "tls", "haswell", "avx512_1", "x86_64", "aarch64"});
        for (const std::string_view text : program.library_folders) {
            if (const std::optional<std::string> folder = input_path(text)) {
                observer_.missing_in(*folder, sought);
            }
        }
        // A name that the loader's index lacks is sought in the system's folders as well.
        for (const std::string& folder : has_vain_search(program) ? system_folders_of(program) : Strings{}) {
            for (const std::string& path : observer_.missing_in(folder, sought)) {
                if (program.libraries_sought.contains(name_of(path))) {
                    recorder_.content(path);
                }
            }
        }
        return names;
    }

    const Trace& trace_;
    const StepSite& site_;
    const std::string& cache_;
    const IsInKey& is_in_key_;
    Observer& observer_;
    InputRecorder recorder_;
};

} // namespace

Strings record_traced_files(const Trace& trace, const StepSite& site, const std::string& cache,
                            const IsInKey& is_in_key, Observer& observer) {
    return FileEvidence(trace, site, cache, is_in_key, observer).record();
}

bool is_script(const TracedProgram& program, const StepSite& site) {
    // The kernel gives an interpreter the script's path among its first arguments.
    const std::string name = name_of(program.path);
    const Strings& words = program.arguments;
    const bool is_given_itself =
        (words.size() > 1 && name_of(words[1]) == name) || (words.size() > 2 && name_of(words[2]) == name);
    return is_given_itself && stamp_of(path_in(site.folder, program.path)).inode != stamp_of(program.executable).inode;
}

} // namespace kbuild
