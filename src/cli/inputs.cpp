#include "cli/inputs.hpp"

#include "cli/backends.hpp"
#include "cli/terminal.hpp"

#include <kbuild/verify.hpp>

namespace kbuild::cli {

namespace fs = std::filesystem;

namespace {

std::optional<Kind> kind_asked_for(const Invocation& invocation) {
    if (!invocation.has("kind")) {
        return std::nullopt;
    }
    const std::string kind = invocation.text("kind");
    if (kind == "shared") {
        return Kind::shared;
    }
    if (kind == "device") {
        return Kind::device;
    }
    throw Error(Fault::usage, "--kind cannot be " + in_quotes(kind), suggest(kind, {"shared", "device"}));
}

bool is_device_code_alone(const Source& source) {
    const LanguageTraits* language = language_of(source.name);
    return language != nullptr && !language->has_host_code;
}

void apply_module_options(const Invocation& invocation, Spec& spec) {
    // Sources that are named on the command line have no module.toml to say what they make.
    if (spec.origins.empty() && std::ranges::any_of(spec.sources, is_device_code_alone)) {
        spec.kind = Kind::device;
    }
    spec.kind = kind_asked_for(invocation).value_or(spec.kind);
    for (const std::string& folder : invocation.all("include")) {
        // In a module that has a folder, a relative path would start there and not at the working folder.
        spec.include_dirs.push_back(spec.folder.empty() ? fs::path(folder) : fs::absolute(folder));
    }
    for (const std::string& define : invocation.all("define")) {
        const std::size_t equals = define.find('=');
        if (equals == std::string::npos) {
            spec.defines[define] = "1";
        } else {
            spec.defines[define.substr(0, equals)] = define.substr(equals + 1);
        }
    }
    append_new(spec.libraries, invocation.all("library"));
}

} // namespace

std::vector<Option> with_module_options(std::vector<Option> before, const std::vector<Option>& after) {
    before.insert(before.end(), {{"include,I", "DIR", "add an include folder"},
                                 {"define,D", "NAME[=VALUE]", "define a macro"},
                                 {"library,l", "LIBRARY", "use a Library; `kbuild doctor` lists them"},
                                 {"kind", "shared|device", "a shared library, or device kernels alone"}});
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

std::vector<Spec> specs_of(Invocation& invocation, const Words& inputs) {
    std::vector<Spec> specs;
    Spec loose;
    for (const std::string& input : inputs) {
        const std::string suffix = suffix_of(input);
        if (suffix.empty() || suffix == ".toml" || fs::is_directory(input)) {
            specs.push_back(read_named_spec(invocation.session(), input));
        } else {
            loose.sources.push_back(Source::file(input));
        }
    }
    if (!loose.sources.empty()) {
        specs.push_back(std::move(loose));
    }
    if (specs.empty()) {
        throw Error(Fault::usage, "there is nothing to build",
                    "name a module.toml, its folder, a bundled module, or source files");
    }
    for (Spec& spec : specs) {
        apply_module_options(invocation, spec);
    }
    return specs;
}

} // namespace kbuild::cli
