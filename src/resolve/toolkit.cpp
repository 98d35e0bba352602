#include "resolve/toolkit.hpp"

#include "backends/cuda/targets.hpp"

namespace kbuild {
namespace {

struct Toolkit {
    std::string root;
    Strings compiler{}; ///< The one that a setting names, with its arguments.
    Location origin{};
};

std::string program_in(const std::string& root, const Compiler& family, Observer& observer) {
    for (const std::string& pattern : family.traits().toolkit_programs) {
        if (const Strings found = observer.glob(path_in(root, pattern)); !found.empty()) {
            return found.back();
        }
    }
    return "";
}

bool holds_toolkit(Context& context, const std::string& root, Observer& observer) {
    return std::ranges::any_of(compilers_of(context),
                               [&](const Compiler* family) { return !program_in(root, *family, observer).empty(); });
}

/// nvcc finds its toolkit from its own path, and so loses it when it is started through a link.
std::string root_of_program(const std::string& program) { return parent_of(parent_of(real_path(program))); }

std::string checked_root(Context& context, const TomlValue& setting, Observer& observer) {
    const std::string value = context.workshop.profile.expand(setting, variables_of(observer));
    const std::string root = path_in(setting.base, value);
    if (holds_toolkit(context, root, observer) || observer.is_file(root + "/include/cuda_runtime.h")) {
        return real_path(root);
    }
    std::string help = "point it at the folder that holds bin/nvcc, or unset it to let kbuild search";
    for (const std::string& piece : split(value, ":; \"'")) {
        for (std::string folder = real_path(piece); folder.size() > 4; folder = parent_of(folder)) {
            if (is_absolute(folder) && holds_toolkit(context, folder, observer)) {
                help = "set it to " + folder;
                break;
            }
        }
    }
    throw Error(Fault::failure,
                "the CUDA root " + in_quotes(value) +
                    (stamp_of(root).is_folder() ? " holds no CUDA compiler" : " is not a folder"),
                help, setting.where);
}

/// Calls `take` with each toolkit, best first, until it returns true. One that was asked for is the only one.
void each_toolkit(Context& context, Observer& observer, const std::function<bool(const Toolkit&)>& take) {
    const std::optional<TomlValue> program = context.demanded("compiler.cuda", observer);
    const std::optional<TomlValue> root = context.demanded("compiler.cuda_root", observer);
    const TomlValue& user = context.workshop.profile.user();
    if (program && (user.find("compiler.cuda") != nullptr || user.find("compiler.cuda_root") == nullptr)) {
        Strings words = candidate_from(context, *program, observer).words;
        const std::string path = find_program(context, words.front(), observer);
        if (path.empty()) {
            throw Error(Fault::failure, "the CUDA compiler " + in_quotes(words.front()) + " does not exist",
                        "correct that setting, or remove it to let kbuild choose", program->where);
        }
        observer.file(path);
        words.front() = real_path(path);
        take({root_of_program(path), words, program->where});
        return;
    }
    if (root) {
        take({checked_root(context, *root, observer), {}, root->where});
        return;
    }
    std::set<std::string> seen;
    const TomlValue patterns = context.setting("search.cuda_roots", observer).value_or(TomlValue{});
    for (const TomlValue& pattern : patterns.items) {
        const std::string on_path =
            pattern.text.starts_with("PATH:") ? find_program(context, pattern.text.substr(5), observer) : "";
        if (!on_path.empty()) {
            observer.file(on_path);
        }
        const Strings roots = !on_path.empty()                    ? Strings{root_of_program(on_path)}
                              : pattern.text.starts_with("PATH:") ? Strings{}
                                                                  : expand_folders(context, pattern.text, observer);
        for (const std::string& found : roots) {
            // Looked at under both names, so that pointing the link at another toolkit is noticed.
            if (seen.insert(real_path(found)).second && holds_toolkit(context, found, observer)) {
                for (const Compiler* family :
                     found == real_path(found) ? std::vector<const Compiler*>{} : compilers_of(context)) {
                    if (const std::string part = program_in(found, *family, observer); !part.empty()) {
                        observer.file(part);
                    }
                }
                if (take({real_path(found)})) {
                    return;
                }
            }
        }
    }
}

/// The chosen C++ compiler if nvcc takes it, or else the first other one that it does.
Identified with_host(Context& context, Tool seed, Observer& observer) {
    Identified first;
    Identified last;
    std::set<std::string> seen;
    const auto attempt = [&](const std::optional<Tool>& host) {
        if (!host || host->os != host::os() || !seen.insert(real_path(host->program)).second) {
            return false;
        }
        seed.host = {*host};
        last = identify(context, seed, observer);
        first = seen.size() == 1 ? last : first;
        return !last.blames_host;
    };
    if (const std::optional<TomlValue> setting = context.demanded("compiler.cuda_host", observer)) {
        const Identified host = identify(context, candidate_from(context, *setting, observer), Language::cxx, observer);
        if (!host.tool) {
            throw Error(not_found("the host compiler for CUDA cannot be used", {host.rejection}, "correct that setting",
                                  setting->where));
        }
        seed.host = {*host.tool};
        return identify(context, seed, observer);
    }
    if (attempt(host_tool(context, Language::cxx, observer))) {
        return last;
    }
    each_host_candidate(context, Language::cxx, observer, [&](const Candidate& other) {
        return attempt(identify(context, other, Language::cxx, observer).tool);
    });
    if (last.tool) {
        context.workshop.tell(Event::Type::note, "using " + last.tool->host.front().label() +
                                                     " as the host compiler of " + last.tool->label() + ", since " +
                                                     first.rejection.why);
    }
    return last.tool ? last : first;
}

/// As nvcc reads "all" and "all-major": the oldest architecture counts as major, and the newest major one has PTX too.
std::vector<GpuTarget> all_targets(const Tool& tool, bool only_major) {
    Strings archs = tool.gpu_archs;
    std::ranges::sort(archs, {}, leading_number);
    std::vector<GpuTarget> targets;
    std::size_t newest_major = 0;
    for (const std::string& arch : archs) {
        const bool major = targets.empty() || arch.ends_with('0');
        if (major) {
            newest_major = targets.size();
        }
        if (major || !only_major) {
            targets.push_back({arch});
        }
    }
    if (!targets.empty()) {
        targets[newest_major].ptx = true;
    }
    return targets;
}

/// Says how to build for an architecture that a toolkit lacks. `listed` is the setting that asks for it, if one does.
std::string help_for_target(const std::string& arch, bool too_old, const std::optional<TomlValue>& listed) {
    const std::string install =
        too_old ? "install an older toolkit: CUDA 12 serves sm_50 and later" : "install a newer toolkit";
    return listed ? "remove sm_" + arch + " from target.gpus (" + listed->where.str() + "), or " + install : install;
}

/// Names each architecture once. Two GPUs may have the same nearest one.
std::vector<GpuTarget> merged(const std::vector<GpuTarget>& targets) {
    std::vector<GpuTarget> distinct;
    for (const GpuTarget& target : targets) {
        const auto known = std::ranges::find(distinct, target.arch, &GpuTarget::arch);
        if (known == distinct.end()) {
            distinct.push_back(target);
        } else {
            known->cubin = known->cubin || target.cubin;
            known->ptx = known->ptx || target.ptx;
        }
    }
    return distinct;
}

/// Fits the targets to what `tool` can build. Returns why it cannot serve, if it cannot.
Rejection fit(Context& context, const Tool& tool, const GpuNeeds& needs, const std::optional<TomlValue>& listed,
              std::vector<GpuTarget>& targets) {
    const std::string driver_help = "update the NVIDIA driver, or install a CUDA " + needs.driver + " toolkit";
    if (!needs.driver.empty() && leading_number(tool.version) > leading_number(needs.driver)) {
        return {tool.label(), "the driver serves CUDA " + needs.driver + " and no later major version", driver_help};
    }
    targets = needs.targets;
    if (targets.size() == 1 && targets.front().arch.starts_with("all")) {
        targets = all_targets(tool, targets.front().arch == "all-major");
    }
    for (GpuTarget& target : targets) {
        const long long wanted = leading_number(target.arch);
        if (tool.gpu_archs.empty() || has(tool.gpu_archs, std::to_string(wanted))) {
            continue;
        }
        const std::optional<GpuTarget> nearest = nearest_target(tool.gpu_archs, wanted);
        if (!nearest || !needs.detected) {
            return {tool.label(), "it cannot build for sm_" + target.arch + ", only for " + join(tool.gpu_archs, ", "),
                    help_for_target(target.arch, !nearest, listed)};
        }
        target = *nearest;
        context.workshop.tell(Event::Type::note, tool.label() + " does not know sm_" + std::to_string(wanted) +
                                                     ", so it builds " +
                                                     (target.cubin ? "for sm_" : "PTX for compute_") + target.arch);
    }
    targets = merged(targets);
    return {};
}

} // namespace

CudaChoice choose_cuda(Context& context, const Compiler& family, const GpuNeeds& needs, Observer& observer) {
    CudaChoice choice;
    const std::optional<TomlValue> listed = needs.detected ? std::nullopt : context.demanded("target.gpus", observer);
    each_toolkit(context, observer, [&](const Toolkit& toolkit) {
        choice.origin = toolkit.origin;
        Tool seed{.language = Language::cuda, .root = toolkit.root, .family = family.traits().name};
        if (!toolkit.compiler.empty() && !family.traits().device_only) {
            seed.program = toolkit.compiler.front();
            seed.arguments.assign(toolkit.compiler.begin() + 1, toolkit.compiler.end());
        } else {
            seed.program = program_in(toolkit.root, family, observer);
        }
        if (seed.program.empty()) {
            choice.tried.push_back({toolkit.root, "it has no " + seed.family});
            return false;
        }
        Identified found =
            family.traits().needs_host ? with_host(context, seed, observer) : identify(context, seed, observer);
        const Rejection rejection =
            found.tool ? fit(context, *found.tool, needs, listed, choice.targets) : found.rejection;
        // A compiler that works and is still refused does not suit the GPUs, so the toolkit's setting is not at fault.
        if (found.tool && listed && !rejection.why.empty()) {
            choice.origin = listed->where;
        }
        if (rejection.why.empty()) {
            choice.tool = std::move(found.tool);
        } else {
            choice.tried.push_back(rejection);
        }
        return choice.tool.has_value();
    });
    return choice;
}

std::vector<const Compiler*> cuda_families(Context& context, Kind kind, Observer& observer) {
    const TomlValue wanted = context.setting("compiler.device", observer).value_or(TomlValue{});
    std::vector<const Compiler*> families;
    Strings names{"auto"};
    for (const Compiler* compiler : compilers_of(context)) {
        const Traits& traits = compiler->traits();
        if (has(traits.languages, Language::cuda)) {
            names.push_back(traits.name);
            if (kind == Kind::shared ? !traits.device_only : wanted.text == "auto" || wanted.text == traits.name) {
                families.push_back(compiler);
            }
        }
    }
    if (!has(names, wanted.text)) {
        wanted.fail("compiler.device cannot be " + in_quotes(wanted.text), suggest(wanted.text, names));
    }
    return families;
}

std::string default_toolkit(Context& context, Observer& observer) {
    std::string root;
    each_toolkit(context, observer, [&](const Toolkit& toolkit) {
        root = toolkit.root;
        // A folder with only a wrapper script for nvcc, such as /usr/local, is no place to look for Libraries.
        return observer.is_file(root + "/include/cuda.h") || observer.is_folder(root + "/targets") ||
               observer.is_folder(root + "/cuda_runtime");
    });
    return root;
}

ErrorDetails no_cuda_compiler(Context& context, const std::vector<Rejection>& tried, const Location& origin,
                              Observer& observer) {
    return not_found(tried.empty() ? "no CUDA compiler was found" : "no CUDA compiler can build this", tried,
                     context.setting("search.help.cuda", observer).value_or(TomlValue{}).text, origin);
}

} // namespace kbuild
