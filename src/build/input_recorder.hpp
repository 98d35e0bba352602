// Turns the paths that a finished step used into evidence. It looks at them after the step has ended, so it also makes
// sure that none of them has changed since the step began.
#pragma once

#include "cache/evidence.hpp"

#include <unordered_set>

namespace kbuild {

/// Where and when a step ran.
struct StepSite {
    std::string folder{};                       ///< Its working folder.
    std::string work{};                         ///< What lies in here is its own, or is already in its key.
    std::map<std::string, std::string> links{}; ///< The symbolic links that were made for it, and their targets.
    Time fence = 0;                             ///< A file that is this new may have changed while it ran.
};

class InputRecorder {
public:
    InputRecorder(const StepSite& site, Observer& observer) : site_(site), observer_(observer) {}

    /// Gives a path as evidence holds it: relative only if the step ran in the module's folder.
    /// Gives nothing for one of the step's own files. The functions below take what this gives.
    [[nodiscard]] std::optional<std::string> placed(std::string_view path) const;

    /// Gives the stamp of a path, with links followed. Each path is looked at once.
    const Stamp& stamp(const std::string& path) { return state_of_path(path).target; }

    /// Records the content of a file.
    void content(const std::string& path);
    /// Records the content of a file, and whether it can be run.
    void program(const std::string& path);
    /// Records whether a path is a file, a folder or absent.
    void existence(const std::string& path);
    /// Records all the names in a folder.
    void listing(const std::string& folder);
    /// Records where each symbolic link on the way to a path leads.
    void links(const std::string& path);

    /// Keeps the result out of the cache if the path may have changed while the step ran.
    void watch(const std::string& path, const Stamp& stamp);

private:
    struct PathState {
        Stamp own{}; ///< The stamp of the path itself, even if it is a link.
        Stamp target{};
        bool is_watched = false;
    };

    PathState& state_of_path(const std::string& path);
    void record_file(const std::string& path, bool to_run);

    const StepSite& site_;
    Observer& observer_;
    const Time start_ = now();
    std::unordered_map<std::string, PathState> paths_;
    std::unordered_set<std::string> followed_;
};

} // namespace kbuild
