#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

std::vector<Option> pack_options() {
    return with_module_options({{"output,o", "FILE", "the bundle that `pack` writes"},
                                {"cpu", "NAME", "a processor to pack for, such as x86-64-v3; may be repeated"},
                                {"gpu", "ARCH", "a GPU to pack for, named as in target.gpus; may be repeated"}},
                               {});
}

int show_bundle(Invocation& invocation, const std::string& file, const std::vector<BundledModule>& modules) {
    struct Totals {
        std::size_t variants = 0;
        std::uint64_t bytes = 0;
    };
    // The suite's variants share a name, and so a row.
    std::map<Words, Totals> rows;
    for (const BundledModule& one : modules) {
        Totals& totals = rows[{one.name, one.compiler, or_dash(one.cpu), or_dash(join(one.gpus, ","))}];
        ++totals.variants;
        totals.bytes += one.bytes;
    }
    Table table{{"module", "compiler", "cpu", "gpus", "variants", "size"}};
    for (const auto& [cells, totals] : rows) {
        table.push_back(cells);
        append(table.back(), {std::to_string(totals.variants), size_text(totals.bytes)});
    }
    invocation.print_result(aligned(table), to_json(file, modules));
    return 0;
}

int run_pack(Invocation& invocation, const Words& inputs) {
    if (invocation.text("output").empty()) {
        throw Error(Fault::usage, "kbuild cache pack needs -o FILE", "name the bundle to write");
    }
    const Session& session = invocation.session();
    std::vector<Spec> specs = specs_of(invocation, inputs);
    const BundleTargets targets{.cpus = split(join(invocation.all("cpu"), ","), ", "), .gpus = invocation.all("gpu")};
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
    return show_bundle(invocation, real_path(absolute_path(file)), modules);
}

int run_unpack(Invocation& invocation, const Words& operands) {
    if (operands.size() != 1) {
        throw Error(Fault::usage, "kbuild cache unpack takes one file", "name a bundle that `pack` wrote");
    }
    const std::vector<BundledModule> modules = unpack_bundle(invocation.session(), operands.front());
    return show_bundle(invocation, absolute_path(operands.front()), modules);
}

void refuse_pack_options(const Invocation& invocation) {
    for (const Option& option : pack_options()) {
        if (invocation.has(option.long_name())) {
            throw Error(Fault::usage, "--" + option.long_name() + " is only for kbuild cache pack");
        }
    }
}

int show_cache_usage(Invocation& invocation) {
    const CacheUsage usage = invocation.session().cache_usage();
    const Table table{{"folder", usage.folder.string()},
                      {"size", size_text(usage.bytes) + " of " + size_text(usage.max_bytes)},
                      {"records", std::to_string(usage.records)},
                      {"files", std::to_string(usage.files)},
                      {"bundles", std::to_string(usage.bundles)}};
    invocation.print_result(aligned(table), to_json(usage));
    return 0;
}

int run_cache(Invocation& invocation) {
    const std::string action = invocation.action({"info", "trim", "clear", "wait", "pack", "unpack"});
    Words operands = invocation.operands();
    operands.erase(operands.begin());
    if (action == "pack") {
        return run_pack(invocation, operands);
    }
    refuse_pack_options(invocation);
    if (action == "unpack") {
        return run_unpack(invocation, operands);
    }
    if (!operands.empty()) {
        throw Error(Fault::usage, "kbuild cache " + action + " takes no operand",
                    "to trim to a size, add --set cache.max_size=1GB");
    }
    if (action == "clear") {
        invocation.session().trim_cache(std::uint64_t{0});
    } else if (action == "trim") {
        invocation.session().trim_cache(std::nullopt);
    } else if (action == "wait") {
        invocation.session().wait_for_precompiling();
    }
    return show_cache_usage(invocation);
}

} // namespace

Verb cache_verb() {
    return {.name = "cache",
            .operands = "info|trim|clear|wait|pack|unpack [INPUT...]",
            .summary = "Shows, trims or empties the cache, or packs and unpacks bundles.\n"
                       "The least recently used entries go first. Only what kbuild wrote is removed.\n"
                       "`wait` returns once the precompiled headers that are being made are in the cache.\n"
                       "`pack INPUT... -o FILE` builds modules ahead of time, and `unpack FILE` takes them in.",
            .options = pack_options(),
            .run = run_cache};
}

} // namespace kbuild::cli
