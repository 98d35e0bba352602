#include "verify/machine.hpp"

#include "resolve/libraries.hpp"

namespace kbuild {
namespace {

std::string setting_text(const std::string& text) { return toml_string(replace_all(text, "$", "$$")); }

Strings settings_for(const Tool& tool) {
    Strings words{setting_text(tool.program)};
    std::ranges::transform(tool.arguments, std::back_inserter(words), setting_text);
    const std::string value = tool.name != tool.family ? setting_text(tool.name)
                              : words.size() == 1      ? words.front()
                                                       : "[" + join(words, ", ") + "]";
    return {"compiler.cxx=" + value, "compiler.c=" + value};
}

void explain(FoundCompiler& found, const ErrorDetails& error) {
    found.problem = found.tried.empty() ? error.message : found.tried.front().what + ": " + found.tried.front().why;
    found.help = error.help;
}

} // namespace

std::vector<FoundCompiler> host_compilers(const Session& session) {
    Context context(session.state()->workshop, {}, "/");
    Observer observer(context.world);
    std::vector<Candidate> candidates;
    each_host_candidate(context, Language::cxx, observer, [&](const Candidate& candidate) {
        candidates.push_back(candidate);
        return false;
    });
    std::vector<Identified> others(candidates.size());
    for_each_index(candidates.size(), context.workshop.jobs(), [&](std::size_t index) {
        Observer own(context.world);
        others[index] = identify(context, candidates[index], Language::cxx, own);
    });

    const ToolChoice choice = choose_host(context, Language::cxx, observer);
    FoundCompiler first{
        choice.tool ? choice.tool->name : "C++", choice.tool, {}, true, true, choice.origin, "", "", choice.tried};
    if (!choice.tool) {
        explain(first, no_host_compiler(context, Language::cxx, choice, observer));
    }
    std::vector<FoundCompiler> all{first};
    for (std::size_t index = 0; index < others.size(); ++index) {
        const auto& [tool, rejection, blames_host] = others[index];
        if (!tool) {
            all.push_back({.name = name_of(rejection.what),
                           .demanded = !candidates[index].name.empty(),
                           .origin = candidates[index].origin,
                           .problem = rejection.what + ": " + rejection.why,
                           .help = rejection.help});
        } else if (!choice.tool || real_path(tool->program) != real_path(choice.tool->program) ||
                   tool->name != choice.tool->name) {
            all.push_back({.name = tool->name,
                           .tool = tool,
                           .settings = settings_for(*tool),
                           .origin = candidates[index].origin});
        }
    }
    return all;
}

std::string host_compiler_problem(const Session& session) {
    Context context(session.state()->workshop, {}, "/");
    Observer observer(context.world);
    const ToolChoice choice = choose_host(context, Language::cxx, observer);
    return choice.tool ? "" : Error(no_host_compiler(context, Language::cxx, choice, observer)).what();
}

std::vector<FoundCompiler> device_compilers(const Session& session, const std::optional<Gpu>& gpu) {
    Session::State& state = *session.state();
    const BuildGoal goal{true, gpu};
    Context context(state.workshop, {}, "/", [&] { return describe_gpus(state, Kind::device, goal); });
    Observer observer(context.world);
    const GpuNeeds needs = gpu ? gpu_needs(state, context, Kind::device, goal, observer) : GpuNeeds{};
    const std::vector<const Compiler*> families = cuda_families(context, Kind::device, observer);
    const TomlValue& user = state.workshop.profile.user();
    std::vector<FoundCompiler> all(families.size());
    for_each_index(families.size(), context.workshop.jobs(), [&](std::size_t index) {
        Observer own(context.world);
        const Traits& traits = families[index]->traits();
        FoundCompiler& found = all[index] = {.name = traits.name, .settings = {"compiler.device=" + traits.name}};
        found.demanded = user.text_at("compiler.device") == traits.name ||
                         (!traits.device_only && user.find("compiler.cuda") != nullptr);
        try {
            CudaChoice choice = choose_cuda(context, *families[index], needs, own);
            found.tool = std::move(choice.tool);
            found.origin = choice.origin;
            found.tried = std::move(choice.tried);
            if (!found.tool) {
                explain(found, no_cuda_compiler(context, found.tried, found.origin, own));
            }
        } catch (const Error& error) {
            if (error.fault() != Fault::failure) {
                throw;
            }
            found.origin = error.details().location;
            found.demanded = found.demanded || user.find("compiler.cuda_root") != nullptr;
            explain(found, error.details());
        }
    });
    if (const auto best = std::ranges::find_if(all, [](const FoundCompiler& one) { return one.tool.has_value(); });
        best != all.end()) {
        best->chosen = true;
    }
    return all;
}

std::string Session::describe_machine() const {
    std::string text =
        "# kbuild's profile of " + host::name() +
        ". Every key is optional: remove one to let kbuild choose.\n"
        "# `kbuild profile show` lists the settings in force, and `kbuild doctor` tries them.\n\nextends = " +
        toml_string(host::os()) + "\n\n[compiler]\n";
    for (const FoundCompiler& found : host_compilers(*this)) {
        if (found.tool && found.tool->name == found.tool->family) {
            text += (found.chosen ? "" : "# ") +
                    replace_all(settings_for(*found.tool).front().substr(9), "cxx=", "cxx = ") + "  # " +
                    found.tool->label() + "\n";
        }
    }
    Strings cuda;
    for (const FoundCompiler& found : device_compilers(*this, std::nullopt)) {
        if (found.tool && cuda.empty()) {
            cuda.push_back("cuda_root = " + setting_text(found.tool->root) + "  # " + found.tool->label());
        }
    }
    text += cuda.empty() ? "# cuda_root = \"/usr/local/cuda\"  # none was found\n" : cuda.front() + "\n";
    text += "# device = \"auto\"  # what builds device modules: \"nvrtc\" or \"nvcc\"\n\n[target]\n# cpu = \"native\"  "
            "# or \"x86-64-v3\", to run on older machines too\n";
    Strings archs;
    for (const Gpu& gpu : gpus().devices) {
        append_new(archs, {toml_string(gpu.arch)});
    }
    text += "# gpus = [" + (archs.empty() ? "\"sm_90\"" : join(archs, ", ")) +
            "]  # for `kbuild build`; default: the devices present\n\n";
    text += "[flags]  # raw flags, by dialect\n# gnu = [\"-fno-math-errno\"]\n\n[library.blas]\n";

    Context context(state_->workshop, {}, "/");
    Observer observer(context.world);
    const std::optional<Tool> tool = choose_host(context, Language::cxx, observer).tool;
    const ResolvedLibrary blas =
        tool ? resolve_library(context, {"blas", {}}, {}, {&*tool}, observer) : ResolvedLibrary{};
    text += blas.found && !blas.provider.empty()
                ? "provider = " + toml_string(blas.provider) + "  # a choice made here never falls back\n"
                : "# provider = \"openblas\"  # none was found\n";
    return text + "# root = \"/opt/openblas\"\n\n[cache]\n# dir = \"~/.cache/kbuild\"\n# max_size = " +
           state_->workshop.profile.get("cache.max_size", context.variables())->str() + "\n";
}

} // namespace kbuild
