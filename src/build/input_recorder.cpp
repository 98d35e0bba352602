#include "build/input_recorder.hpp"

namespace kbuild {
namespace {

/// Drops "./" and "/." from the start, and slashes and "/." from the end.
std::string_view tidied(std::string_view path) {
    if (path.starts_with("/./")) {
        path.remove_prefix(2);
    }
    while (path == "." || path.starts_with("./")) {
        path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
    }
    while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) {
        path.remove_suffix(1);
    }
    return path;
}

} // namespace

std::optional<std::string> InputRecorder::placed(std::string_view path) const {
    std::string whole = path_in(site_.folder, tidied(path));
    if (whole != site_.work && !below(site_.work, whole)) {
        if (site_.folder == observer_.world().root) {
            return std::string(tidied(path));
        }
        return whole;
    }
    for (const auto& [link, target] : site_.links) {
        if (whole == link || below(link, whole)) {
            return target + whole.substr(link.size());
        }
    }
    return std::nullopt;
}

void InputRecorder::watch(const std::string& path, const Stamp& stamp) {
    // A time in whole seconds suggests a file system that rounds, so the write may have come later than it says.
    const Time slack = stamp.changed % second == 0 ? stamp.resolution() : 0;
    if (stamp.changed >= site_.fence && stamp.changed <= now()) {
        observer_.disturbed(path);
    } else if (stamp.exists() && stamp.changed + slack >= site_.fence) {
        observer_.unrepeatable(path + " is too new to tell from a later write");
    }
}

InputRecorder::PathState& InputRecorder::state_of_path(const std::string& path) {
    const auto [slot, is_new] = paths_.try_emplace(observer_.world().locate(path));
    PathState& state = slot->second;
    if (is_new) {
        state.own = own_stamp_of(slot->first);
        state.target = state.own.type == Stamp::Type::link ? stamp_of(slot->first) : state.own;
    }
    return state;
}

void InputRecorder::record_file(const std::string& path, bool to_run) {
    if (!stamp(path).is_file()) {
        observer_.unrepeatable("a tool read " + path + ", which is not a file now");
    }
    observer_.file(path, stamp(path), start_, to_run);
    watch(path, stamp(path));
    // A link that is pointed elsewhere, or a folder that is swapped by renaming, leaves the file's own stamp as it was.
    std::string part = observer_.world().locate(path);
    while (part.size() > 1) {
        PathState& state = state_of_path(part);
        if (state.is_watched) {
            break;
        }
        state.is_watched = true;
        const Stamp& own = state.own;
        if (own.type == Stamp::Type::link || (own.is_folder() && own.changed != own.modified)) {
            watch(part, own);
        }
        part = parent_of(part);
    }
}

void InputRecorder::content(const std::string& path) { record_file(path, false); }

void InputRecorder::program(const std::string& path) { record_file(path, true); }

void InputRecorder::existence(const std::string& path) {
    observer_.type_of(path, stamp(path));
    if (!stamp(path).is_folder()) {
        watch(path, stamp(path));
    }
}

void InputRecorder::listing(const std::string& folder) {
    existence(folder);
    observer_.ask(folder, {Question::Topic::all_names, ""});
    watch(folder, stamp_of(observer_.world().locate(folder)));
}

void InputRecorder::links(const std::string& path) {
    for (std::string part = path; part.size() > 1 && followed_.insert(part).second; part = parent_of(part)) {
        if (state_of_path(part).own.type != Stamp::Type::link) {
            continue;
        }
        watch(part, state_of_path(part).own);
        const std::string target = observer_.ask(parent_of(part), {Question::Topic::link_target, name_of(part)});
        // Links that lead nowhere may lead in a circle, whose paths would grow without end.
        if (stamp(part).exists()) {
            links(path_in(parent_of(part), tidied(target)));
        }
    }
}

} // namespace kbuild
