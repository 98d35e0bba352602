#include "cli/inputs.hpp"

#include "cli/terminal.hpp"

namespace kbuild::cli {

namespace fs = std::filesystem;

std::vector<Option> with_module_options(std::vector<Option> before, const std::vector<Option>& after) {
    before.insert(before.end(), {{"include,I", "DIR", "add an include folder"},
                                 {"define,D", "NAME[=VALUE]", "define a macro"},
                                 {"library,l", "LIBRARY", "use a Library, such as blas"},
                                 {"kind", "shared|device", "a shared library, or GPU kernels alone"}});
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

std::vector<Spec> specs_of(Invocation& invocation, const Words& inputs) {
    std::vector<Spec> specs;
    Spec loose;
    for (const std::string& input : inputs) {
        const std::string suffix = suffix_of(input);
        if (suffix.empty() || suffix == ".toml" || fs::is_directory(input)) {
            specs.push_back(invocation.session().read_spec(input));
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
    const std::string kind = invocation.text("kind");
    if (invocation.has("kind") && kind != "shared" && kind != "device") {
        throw Error(Fault::usage, "--kind cannot be " + in_quotes(kind), suggest(kind, {"shared", "device"}));
    }
    for (Spec& spec : specs) {
        spec.kind = kind.empty() ? spec.kind : kind == "device" ? Kind::device : Kind::shared;
        for (const std::string& folder : invocation.all("include")) {
            spec.include_dirs.push_back(spec.folder.empty() ? fs::path(folder) : fs::absolute(folder));
        }
        for (const std::string& define : invocation.all("define")) {
            const std::size_t equals = define.find('=');
            spec.defines[define.substr(0, equals)] = equals == std::string::npos ? "1" : define.substr(equals + 1);
        }
        append_new(spec.libraries, invocation.all("library"));
    }
    return specs;
}

void refuse_to_destroy(const fs::path& output, const Spec& spec, const Words& inputs) {
    Words kept = inputs;
    for (const Source& source : spec.sources) {
        kept.push_back((spec.folder / source.name).string());
    }
    append(kept, {(spec.folder / "module.toml").string(), (spec.folder / spec.check.value_or(Source{}).name).string()});
    std::error_code missing;
    if (fs::exists(output, missing) && !fs::is_regular_file(output, missing)) {
        throw Error(Fault::usage, "-o " + output.string() + " is not an ordinary file", "name the file to write");
    }
    if (std::ranges::any_of(kept, [&](const std::string& input) { return fs::equivalent(input, output, missing); })) {
        throw Error(Fault::usage, "-o " + output.string() + " would overwrite an input", "name another file");
    }
}

} // namespace kbuild::cli
