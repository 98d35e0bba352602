// Finding a device module's kernels, and checking the arguments of a launch.
#include "runtime/code.hpp"
#include "runtime/kernel_signature.hpp"
#include "support/text.hpp"

namespace kbuild {

struct Kernel::State {
    std::shared_ptr<const Module::Code> code; ///< It comes first, and so outlives `loaded`.
    std::string name;
    std::vector<Argument> parameters;
    std::unique_ptr<const LoadedKernel> loaded;
};

namespace {

bool same_but_for_spaces(const std::string& left, const std::string& right) {
    return replace_all(left, " ", "") == replace_all(right, " ", "");
}

const KernelEntry& find_kernel(const std::vector<KernelEntry>& entries, const std::string& name,
                               const std::string& module) {
    for (const KernelEntry& entry : entries) {
        if (entry.symbol == name || (!entry.alias.empty() && same_but_for_spaces(entry.alias, name))) {
            return entry;
        }
    }
    Strings all_names;
    Strings overloads;
    const KernelEntry* match = nullptr;
    for (const KernelEntry& entry : entries) {
        const std::string in_source = source_name(entry.symbol);
        append_new(all_names, {entry.alias.empty() ? in_source : entry.alias});
        if (same_but_for_spaces(in_source, name)) {
            match = &entry;
            append_new(overloads, {entry.symbol});
        }
    }
    if (overloads.size() > 1) {
        throw Error(Fault::failure, "module " + in_quotes(module) + " has several kernels named " + in_quotes(name),
                    "ask for one by its symbol: " + join(overloads, ", "));
    }
    if (match == nullptr) {
        const bool is_template = contains(name, "<");
        throw Error(Fault::failure, "module " + in_quotes(module) + " has no kernel " + in_quotes(name),
                    is_template ? "list it under `kernels`, so that it is instantiated" : suggest(name, all_names));
    }
    return *match;
}

std::string help_for(const Argument& given, const Argument& expected) {
    switch (expected.type) {
    case Argument::Type::local_memory:
        return "pass kbuild::LocalMemory{bytes}";
    case Argument::Type::buffer:
    case Argument::Type::image:
    case Argument::Type::sampler:
        return given.type == expected.type ? "pass a buffer of that type" : "pass its handle, in the handle's own type";
    case Argument::Type::other:
        return "pass a value with the parameter's size and layout";
    default:
        return "cast it";
    }
}

[[noreturn]] void refuse_argument(const Kernel::State& kernel, std::size_t index, const Argument& given) {
    const Argument& expected = kernel.parameters[index];
    throw Error({.fault = Fault::usage,
                 .message = "argument " + std::to_string(index + 1) + " of kernel " + in_quotes(kernel.name) +
                            " has the wrong type",
                 .help = help_for(given, expected),
                 .notes = {"expected: " + describe(expected), "given:    " + describe(given)}});
}

} // namespace

Kernel Module::kernel(const std::string& name) const {
    if (artifact_.kind == Kind::shared) {
        throw Error(Fault::usage,
                    "module " + in_quotes(artifact_.name) +
                        " is a shared module, whose own host code launches its kernels",
                    "give it kind = \"device\" to launch them from here");
    }
    const KernelEntry& entry = find_kernel(code_->kernels, name, artifact_.name);
    return Kernel(std::make_shared<const Kernel::State>(
        Kernel::State{code_, name, expected_arguments(entry), code_->loaded->kernel(entry, name)}));
}

DeviceVariable Module::variable(const std::string& name) const {
    if (artifact_.kind == Kind::shared) {
        throw Error(Fault::usage, "module " + in_quotes(artifact_.name) + " is not a device module", "use symbol()");
    }
    return code_->loaded->variable(name);
}

void Kernel::launch_with(const Launch& shape, std::span<const Argument> arguments) const {
    const State& state = *state_;
    if (arguments.size() != state.parameters.size()) {
        throw Error(Fault::usage, "kernel " + in_quotes(state.name) + " takes " +
                                      std::to_string(state.parameters.size()) + " arguments, and was given " +
                                      std::to_string(arguments.size()));
    }
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        if (!fits(arguments[index], state.parameters[index])) {
            refuse_argument(state, index, arguments[index]);
        }
    }
    if (shape.grid.x > 0 && shape.grid.y > 0 && shape.grid.z > 0) {
        state.loaded->launch(shape, arguments);
    }
}

KernelResources Kernel::resources(void* stream) const { return state_->loaded->resources(stream); }

int Kernel::resident_blocks(unsigned threads, unsigned shared_bytes) const {
    return state_->loaded->resident_blocks(threads, shared_bytes);
}

void* Kernel::raw(void* stream) const { return state_->loaded->raw(stream); }

} // namespace kbuild
