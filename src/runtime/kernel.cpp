#include "runtime/code.hpp"
#include "support/text.hpp"

#include <array>
#include <atomic>

namespace kbuild {
namespace {

using Type = Argument::Type;

// From cuda.h.
enum FunctionAttribute {
    max_threads = 0,
    static_shared = 1,
    local_bytes = 3,
    registers = 4,
    ptx_version = 5,
    max_dynamic_shared = 8
};
struct LaunchAttribute {
    int id = 6; // Programmatic stream serialisation.
    int padding = 0;
    alignas(8) std::array<int, 16> value{1};
};
struct LaunchConfiguration {
    Dim3 grid;
    Dim3 block;
    unsigned shared_bytes;
    void* stream;
    const LaunchAttribute* attributes;
    unsigned attribute_count;
};
constexpr int usual_shared_bytes = 48 * 1024;
/// Code for an earlier architecture cannot wait for the kernel before it, whatever GPU runs it.
constexpr int first_overlapping_ptx = 90;

/// The position of the bracket that opens the one at the end of `text`.
std::size_t opening_of(std::string_view text) {
    int depth = 0;
    for (std::size_t at = text.size(); at-- > 0;) {
        depth += text[at] == ')' ? 1 : text[at] == '(' ? -1 : 0;
        if (depth == 0) {
            return at;
        }
    }
    return 0;
}

/// "void scale<float>(float*)" is "scale<float>".
std::string source_name(const std::string& symbol) {
    const std::string full = demangle(symbol);
    const std::string name = full.ends_with(')') ? full.substr(0, opening_of(full)) : full;
    return replace_all(name.substr(name.starts_with("void ") ? 5 : 0), "(anonymous namespace)::", "");
}

/// The parameters' C++ types, which only a mangled name tells.
Strings source_types(const std::string& symbol) {
    const std::string full = demangle(symbol);
    Strings types(full.ends_with(')') ? 1 : 0);
    int depth = 0;
    for (std::size_t at = opening_of(full) + 1; !types.empty() && at + 1 < full.size(); ++at) {
        depth += has(std::string_view("(<"), full[at]) ? 1 : has(std::string_view(")>"), full[at]) ? -1 : 0;
        if (depth == 0 && full[at] == ',') {
            types.emplace_back();
        } else {
            types.back() += full[at];
        }
    }
    return types;
}

Argument expectation(const KernelParameter& parameter, const std::string& source_type) {
    static const std::map<std::string, std::pair<Type, std::size_t>> arithmetic{
        {"float", {Type::real, 4}},   {"double", {Type::real, 8}},      {"int", {Type::integer, 4}},
        {"long", {Type::integer, 8}}, {"longlong", {Type::integer, 8}}, {"short", {Type::integer, 2}}};
    Argument expected{nullptr, parameter.size, parameter.type};
    std::string bare = source_type;
    for (const char* noise : {"const", "volatile", "unsigned", "__restrict__", "restrict", " "}) {
        bare = replace_all(bare, noise, "");
    }
    const bool pointer = bare.ends_with('*');
    const auto known = arithmetic.find(bare.substr(0, bare.size() - (pointer ? 1 : 0)));
    if (pointer) {
        expected.type = Type::pointer;
    }
    if (known != arithmetic.end() && pointer) {
        std::tie(expected.pointee, expected.pointee_size) = known->second;
    } else if (known != arithmetic.end()) {
        expected.type = known->second.first;
    }
    return expected;
}

std::string describe(const Argument& argument) {
    const auto scalar = [](Type type, std::size_t size) {
        const std::string bytes = std::to_string(size) + "-byte ";
        return type == Type::real ? (size == 4   ? "float"
                                     : size == 8 ? "double"
                                                 : bytes + "real")
                                  : bytes + (type == Type::integer ? "integer" : "value");
    };
    return argument.type != Type::pointer    ? scalar(argument.type, argument.size)
           : argument.pointee == Type::other ? "pointer"
                                             : "pointer to " + scalar(argument.pointee, argument.pointee_size);
}

bool fits(const Argument& given, const Argument& expected) {
    // An address may come as an integer (CUdeviceptr), and bytes may stand for anything.
    const bool both_known = given.type != Type::other && expected.type != Type::other;
    const bool pointees_known = given.pointee_size > 1 && expected.pointee_size > 1;
    return given.size == expected.size &&
           !(both_known && (given.type == Type::real) != (expected.type == Type::real)) &&
           !(pointees_known && (given.pointee != expected.pointee || given.pointee_size != expected.pointee_size));
}

} // namespace

struct Kernel::State {
    std::shared_ptr<const Module::Code> code;
    std::string name;
    std::vector<Argument> parameters{};
    void* handle = nullptr; ///< A CUkernel.
    int (*launch)(const LaunchConfiguration*, void*, const void* const*, void**) = nullptr;

    /// What is known of the kernel on one GPU. Threads that race to fill it in find the same values.
    struct OnGpu {
        std::atomic<bool> known = false;
        std::atomic<int> static_shared_bytes = 0;
        std::atomic<bool> can_overlap = false;
        std::atomic<bool> may_use_all_shared = false;
    };
    mutable std::vector<OnGpu> gpus{};

    [[nodiscard]] int attribute(FunctionAttribute which, const Gpu& gpu) const {
        int value = 0;
        code->driver->call("cuKernelGetAttribute", &value, static_cast<int>(which), handle, gpu.index);
        return value;
    }
    OnGpu& on(const Gpu& gpu) const {
        OnGpu& facts = gpus.at(static_cast<std::size_t>(gpu.index));
        if (!facts.known) {
            facts.static_shared_bytes = attribute(static_shared, gpu);
            facts.can_overlap = attribute(ptx_version, gpu) >= first_overlapping_ptx;
            facts.known = true;
        }
        return facts;
    }
    /// The GPU that a launch in this stream runs on.
    [[nodiscard]] const Gpu& gpu_for(void* stream) const {
        const std::vector<Gpu>& devices = code->driver->gpus().devices;
        if (devices.size() == 1) {
            return devices.front();
        }
        return code->driver->gpu_of(stream);
    }
    void allow_shared(unsigned bytes, const Gpu& gpu) const {
        OnGpu& facts = on(gpu);
        if (std::int64_t{bytes} + facts.static_shared_bytes <= usual_shared_bytes) {
            return;
        }
        const int most = gpu.max_shared_bytes - facts.static_shared_bytes;
        if (std::int64_t{bytes} > most) {
            throw Error(Fault::usage, "kernel " + in_quotes(name) + " asks for " + std::to_string(bytes) +
                                          " bytes of shared memory, and the " + gpu.name + " offers it " +
                                          std::to_string(most));
        }
        if (!facts.may_use_all_shared) {
            code->driver->call("cuKernelSetAttribute", static_cast<int>(max_dynamic_shared), most, handle, gpu.index);
            facts.may_use_all_shared = true;
        }
    }
};

Kernel Module::kernel(const std::string& name) const {
    if (code_->library) {
        throw Error(Fault::usage,
                    "module " + in_quotes(artifact_.name) +
                        " is a shared module, whose own host code launches its kernels",
                    "give it kind = \"device\" to launch them from here");
    }
    const auto squeezed = [](const std::string& text) { return replace_all(text, " ", ""); };
    const std::vector<KernelEntry>& all = code_->kernels;
    auto entry = std::ranges::find_if(all, [&](const KernelEntry& one) {
        return one.symbol == name || (!one.alias.empty() && squeezed(one.alias) == squeezed(name));
    });
    if (entry == all.end()) {
        Strings names;
        Strings overloads;
        for (auto one = all.begin(); one != all.end(); ++one) {
            append_new(names, {one->alias.empty() ? source_name(one->symbol) : one->alias});
            if (squeezed(source_name(one->symbol)) == squeezed(name)) {
                entry = one;
                append_new(overloads, {one->symbol});
            }
        }
        if (overloads.size() != 1) {
            throw Error(Fault::failure,
                        "module " + in_quotes(artifact_.name) +
                            (overloads.empty() ? " has no kernel " : " has several kernels named ") + in_quotes(name),
                        !overloads.empty()    ? "ask for one by its symbol: " + join(overloads, ", ")
                        : contains(name, "<") ? "list it under `kernels`, so that it is instantiated"
                                              : suggest(name, names));
        }
    }

    const Driver& driver = *code_->driver;
    auto state = std::make_shared<Kernel::State>(Kernel::State{code_, name});
    const Strings types = source_types(entry->symbol);
    for (std::size_t index = 0; index < entry->parameters.size(); ++index) {
        state->parameters.push_back(
            expectation(entry->parameters[index], types.size() == entry->parameters.size() ? types[index] : ""));
    }
    if (const int status = driver.attempt("cuLibraryGetKernel", &state->handle, code_->image, entry->symbol.c_str());
        status != 0) {
        driver.fail("finding kernel " + in_quotes(name), status);
    }
    state->launch = reinterpret_cast<decltype(state->launch)>(driver.address("cuLaunchKernelEx"));
    state->gpus = std::vector<Kernel::State::OnGpu>(driver.gpus().devices.size());
    // Asking now loads the code, so that a fault in it is reported here and the first launch is quick.
    state->on(driver.current_gpu());
    return Kernel(std::move(state));
}

DeviceVariable Module::variable(const std::string& name) const {
    if (code_->library) {
        throw Error(Fault::usage, "module " + in_quotes(artifact_.name) + " is not a device module", "use symbol()");
    }
    DeviceVariable variable;
    if (const int status =
            code_->driver->attempt("cuLibraryGetGlobal", &variable.address, &variable.size, code_->image, name.c_str());
        status != 0) {
        code_->driver->fail("finding variable " + in_quotes(name), status);
    }
    return variable;
}

void Kernel::launch_with(const Launch& shape, std::span<const Argument> arguments) const {
    const State& state = *state_;
    if (arguments.size() != state.parameters.size()) {
        throw Error(Fault::usage, "kernel " + in_quotes(state.name) + " takes " +
                                      std::to_string(state.parameters.size()) + " arguments, and was given " +
                                      std::to_string(arguments.size()));
    }
    std::array<const void*, 64> few; // A launch allocates nothing, unless it has more arguments than this.
    std::vector<const void*> many(arguments.size() > few.size() ? arguments.size() : 0);
    const void** values = many.empty() ? few.data() : many.data();
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        if (!fits(arguments[index], state.parameters[index])) {
            throw Error(
                {Fault::usage,
                 "argument " + std::to_string(index + 1) + " of kernel " + in_quotes(state.name) +
                     " has the wrong type",
                 "cast it",
                 {},
                 {"expected: " + describe(state.parameters[index]), "given:    " + describe(arguments[index])}});
        }
        values[index] = arguments[index].value;
    }
    if (shape.grid.x == 0 || shape.grid.y == 0 || shape.grid.z == 0) {
        return;
    }
    bool overlaps = false;
    if (shape.shared_bytes > 0 || shape.overlap_previous) {
        const Gpu& gpu = state.gpu_for(shape.stream);
        state.allow_shared(shape.shared_bytes, gpu);
        overlaps = shape.overlap_previous && state.on(gpu).can_overlap;
    }
    const LaunchAttribute overlap;
    const LaunchConfiguration configuration{shape.grid,   shape.block, shape.shared_bytes,
                                            shape.stream, &overlap,    overlaps ? 1U : 0U};
    if (const int status = state.launch(&configuration, state.handle, values, nullptr); status != 0) {
        const auto text = [](Dim3 size) {
            return std::to_string(size.x) + "x" + std::to_string(size.y) + "x" + std::to_string(size.z);
        };
        state.code->driver->fail("launching " + in_quotes(state.name) + " on a grid of " + text(shape.grid) +
                                     " with blocks of " + text(shape.block),
                                 status);
    }
}

KernelResources Kernel::resources() const {
    const Gpu& gpu = state_->code->driver->current_gpu();
    return {state_->attribute(registers, gpu), state_->attribute(local_bytes, gpu),
            state_->attribute(static_shared, gpu), state_->attribute(max_threads, gpu)};
}

int Kernel::resident_blocks(unsigned threads, unsigned shared_bytes) const {
    state_->allow_shared(shared_bytes, state_->code->driver->current_gpu());
    int blocks = 0;
    state_->code->driver->call("cuOccupancyMaxActiveBlocksPerMultiprocessor", &blocks, raw(), static_cast<int>(threads),
                               std::size_t{shared_bytes});
    return blocks;
}

void* Kernel::raw() const {
    void* function = nullptr;
    state_->code->driver->call("cuKernelGetFunction", &function, state_->handle);
    return function;
}

} // namespace kbuild
