#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

std::vector<Option> pack_options() {
    return with_module_options({{"output,o", "FILE", "the bundle that `pack` writes"},
                                {"cpu", "NAME", "a processor to pack for, such as x86-64-v3; may be repeated"},
                                {"gpu", "ARCH", "a GPU to pack for, such as sm_90; may be repeated"}},
                               {});
}

int show(Invocation& invocation, const std::string& file, const std::vector<BundledModule>& modules) {
    // The suite's variants share a name, and so a row.
    std::map<Words, std::pair<std::size_t, std::uint64_t>> rows;
    for (const BundledModule& one : modules) {
        auto& [count, bytes] = rows[{one.name, one.compiler, one.cpu.empty() ? "-" : one.cpu,
                                     one.gpus.empty() ? "-" : join(one.gpus, ",")}];
        ++count;
        bytes += one.bytes;
    }
    Table table{{"module", "compiler", "cpu", "gpus", "variants", "size"}};
    for (const auto& [words, sums] : rows) {
        append(table.emplace_back(words), {std::to_string(sums.first), size_text(sums.second)});
    }
    invocation.print(invocation.json() ? to_json(file, modules) : aligned(table));
    return 0;
}

int to_bytes(Invocation& invocation, const Words& inputs) {
    if (invocation.text("output").empty()) {
        throw Error(Fault::usage, "kbuild cache pack needs -o FILE", "name the bundle to write");
    }
    const Session& session = invocation.session();
    std::vector<Spec> specs = specs_of(invocation, inputs);
    const BundleTargets targets{split(join(invocation.all("cpu"), ","), ", "), invocation.all("gpu")};
    for (const std::string& input : inputs) {
        const std::vector<Spec> variants = suite_variants(session, input);
        if (!variants.empty() && !targets.gpus.empty() &&
            std::ranges::count(variants, Kind::device, &Spec::kind) == 0) {
            throw Error(Fault::failure, "the GPU kernels of " + input + " are chosen on a GPU, and none works here",
                        "pack it on a machine with that GPU, or leave out --gpu");
        }
        specs.insert(specs.end(), variants.begin(), variants.end());
    }
    const std::string file = invocation.text("output");
    const std::vector<BundledModule> modules = pack_bundle(session, specs, file, targets);
    return show(invocation, real_path(absolute_path(file)), modules);
}

int run(Invocation& invocation) {
    const std::string action = invocation.action({"info", "trim", "clear", "pack", "unpack"});
    Words operands = invocation.operands();
    operands.erase(operands.begin());
    if (action == "pack") {
        return to_bytes(invocation, operands);
    }
    for (const Option& option : pack_options()) {
        if (const std::string name = split(option.name, ",").front(); invocation.has(name)) {
            throw Error(Fault::usage, "--" + name + " is only for kbuild cache pack");
        }
    }
    if (action == "unpack") {
        if (operands.size() != 1) {
            throw Error(Fault::usage, "kbuild cache unpack takes one file", "name a bundle that `pack` wrote");
        }
        return show(invocation, absolute_path(operands.front()), unpack_bundle(invocation.session(), operands.front()));
    }
    if (!operands.empty()) {
        throw Error(Fault::usage, "kbuild cache " + action + " takes no operand",
                    "to trim to a size, add --set cache.max_size=1GB");
    }
    const Session& session = invocation.session();
    if (action != "info") {
        session.trim_cache(action == "clear" ? std::optional<std::uint64_t>(0) : std::nullopt);
    }
    const CacheUsage usage = session.cache_usage();
    invocation.print(invocation.json()
                         ? to_json(usage)
                         : aligned({{"folder", usage.folder.string()},
                                    {"size", size_text(usage.bytes) + " of " + size_text(usage.max_bytes)},
                                    {"records", std::to_string(usage.records)},
                                    {"files", std::to_string(usage.files)},
                                    {"bundles", std::to_string(usage.bundles)}}));
    return 0;
}

} // namespace

Verb cache_verb() {
    return {"cache", "info|trim|clear|pack|unpack [INPUT...]",
            "Shows, trims or empties the cache, or packs and unpacks bundles.\nThe least recently used entries go "
            "first. Only what kbuild wrote is removed.\n`pack INPUT... -o FILE` builds modules ahead of time, and "
            "`unpack FILE` takes them in.",
            pack_options(), run};
}

} // namespace kbuild::cli
