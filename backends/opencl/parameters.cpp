// A driver names a parameter's type as the source does, which says nothing of a typedef or of a struct's size. So the
// program is built again with empty kernels whose required group sizes spell out what the compiler knows of them.
#include "backends/opencl/parameters.hpp"

#include "support/text.hpp"

#include <array>
#include <set>

namespace kbuild::opencl {
namespace {

using Type = Argument::Type;

// From CL/cl.h.
constexpr unsigned local_space = 0x119C;
constexpr unsigned private_space = 0x119E;
constexpr unsigned no_access_qualifier = 0x11A3;

struct TypeFacts {
    Type type = Type::other;
    std::size_t size = 0;
};

struct Scalar {
    const char* name = nullptr;
    TypeFacts facts{};
    const char* condition = "1"; ///< What the preprocessor must find true for the device to have the type.
};

constexpr std::array<Scalar, 12> scalars{{
    {"char", {Type::integer, 1}},
    {"signed char", {Type::integer, 1}},
    {"uchar", {Type::integer, 1}},
    {"short", {Type::integer, 2}},
    {"ushort", {Type::integer, 2}},
    {"int", {Type::integer, 4}},
    {"uint", {Type::integer, 4}},
    {"long", {Type::integer, 8}},
    {"ulong", {Type::integer, 8}},
    {"half", {Type::real, 2}, "defined(cl_khr_fp16)"},
    {"float", {Type::real, 4}},
    {"double", {Type::real, 8}, "defined(cl_khr_fp64)"},
}};

/// The host passes whatever has no size on the device as a handle.
constexpr TypeFacts handle_facts{Type::other, sizeof(void*)};

/// A parameter as the driver describes it.
struct Declaration {
    Type passing = Type::other; ///< It is `other` for a value.
    std::string type_name{};    ///< That of the value, or of what a buffer holds. It is empty if it does not matter.
};

Declaration declaration_of(const Driver& driver, void* kernel, unsigned index) {
    if (ask<unsigned>(driver.parameter_info, kernel, index, Info::parameter_access) != no_access_qualifier) {
        return {.passing = Type::image};
    }
    const auto space = ask<unsigned>(driver.parameter_info, kernel, index, Info::parameter_address_space);
    if (space == local_space) {
        return {.passing = Type::local_memory};
    }
    std::string name = ask_text(driver.parameter_info, kernel, index, Info::parameter_type_name);
    if (name == "sampler_t") {
        return {.passing = Type::sampler};
    }
    if (space == private_space) {
        return {.type_name = name};
    }
    if (!name.ends_with('*')) {
        return {.passing = Type::buffer};
    }
    name.pop_back();
    name = trim(name);
    if (name == "void" || name.starts_with("struct ") || name.starts_with("union ") || !is_plain(name, " ")) {
        return {.passing = Type::buffer};
    }
    return {.passing = Type::buffer, .type_name = name};
}

std::optional<TypeFacts> built_in_facts(const std::string& name) {
    if (name.empty() || name == "queue_t") {
        return handle_facts;
    }
    for (const Scalar& scalar : scalars) {
        if (name == scalar.name) {
            return scalar.facts;
        }
        if (name == std::string(scalar.name) + "3") {
            return TypeFacts{Type::other, 4 * scalar.facts.size};
        }
        for (const std::size_t width : {2U, 4U, 8U, 16U}) {
            if (name == scalar.name + std::to_string(width)) {
                return TypeFacts{Type::other, width * scalar.facts.size};
            }
        }
    }
    return std::nullopt;
}

/// Asks the compiler about the types that a program declares.
class TypeSurvey {
public:
    TypeSurvey(const SourceBuilder& builder, const std::string& text, const std::string& options)
        : builder_(builder), text_(text), options_(options) {}

    /// `passed_by_value` holds the names whose size matters. The others may be incomplete types.
    std::map<std::string, TypeFacts> run(const std::set<std::string>& names,
                                         const std::set<std::string>& passed_by_value) {
        sized_ = passed_by_value;
        if (names.empty() || try_together({names.begin(), names.end()})) {
            return facts_;
        }
        // One name that means nothing at the end of the text must not cost the others their checks.
        for (const std::string& name : names) {
            if (!try_together({name})) {
                facts_[name] = handle_facts;
            }
        }
        return facts_;
    }

private:
    /// Every device allows a group of a size up to this.
    static constexpr std::size_t radix = 128;

    static std::string question_name(const std::string& topic, std::size_t index) {
        return "kbuild_" + topic + "_" + std::to_string(index);
    }

    static std::string question(const std::string& topic, std::size_t index, const std::string& expression) {
        return "__attribute__((reqd_work_group_size(1 + " + expression + ", 1, 1))) __kernel void " +
               question_name(topic, index) + "(__global int* kbuild_out) { *kbuild_out = 0; }\n";
    }

    /// Gives an expression for the type's place among the scalars, counted from 1, or for 0 if it is none of them.
    static std::string scalar_number(const std::string& name) {
        std::string expression = "(\n";
        for (std::size_t index = 0; index < scalars.size(); ++index) {
            const Scalar& scalar = scalars[index];
            expression += std::string("#if ") + scalar.condition + "\n";
            expression +=
                "KBUILD_IS(" + name + ", " + scalar.name + ") ? " + std::to_string(index + 1) + " :\n#endif\n";
        }
        return expression + "0)";
    }

    [[nodiscard]] std::string questions(const Strings& names) const {
        std::string text = "\n#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
                           "#ifdef __cplusplus\n#define KBUILD_IS __is_same\n"
                           "#else\n#define KBUILD_IS __builtin_types_compatible_p\n#endif\n";
        // A driver gives names as the preprocessor left them, so a later macro must not change them.
        for (const std::string& word : split(join(names, " "), " ")) {
            text += "#undef " + word + "\n";
        }
        text += "#undef float\n#undef double\n#undef int\n#undef long\n";
        for (std::size_t index = 0; index < names.size(); ++index) {
            const std::string& name = names[index];
            text += question("scalar", index, scalar_number(name));
            if (sized_.contains(name)) {
                text += question("low", index, "sizeof(" + name + ") % " + std::to_string(radix));
                text += question("high", index, "sizeof(" + name + ") / " + std::to_string(radix));
            }
        }
        return text;
    }

    [[nodiscard]] std::size_t answer(void* program, const std::string& topic, std::size_t index) const {
        const Driver& driver = builder_.driver;
        const Object kernel = driver.make_kernel(program, question_name(topic, index));
        using Sizes = std::array<std::size_t, 3>;
        return ask<Sizes>(driver.group_info, kernel.get(), builder_.device, Info::group_required_size).front() - 1;
    }

    bool try_together(const Strings& names) {
        const SourceBuild built = builder_.build(text_ + questions(names), options_ + " -w");
        if (built.status != success) {
            return false;
        }
        void* program = built.program.get();
        for (std::size_t index = 0; index < names.size(); ++index) {
            TypeFacts& facts = facts_[names[index]];
            if (const std::size_t number = answer(program, "scalar", index); number > 0) {
                facts = scalars.at(number - 1).facts;
            } else if (sized_.contains(names[index])) {
                facts.size = answer(program, "high", index) * radix + answer(program, "low", index);
            }
        }
        return true;
    }

    const SourceBuilder& builder_;
    const std::string& text_;
    const std::string& options_;
    std::set<std::string> sized_;
    std::map<std::string, TypeFacts> facts_;
};

KernelParameter parameter_for(const Declaration& declaration, TypeFacts facts) {
    if (declaration.passing == Type::local_memory) {
        return {.size = sizeof(LocalMemory), .type = Type::local_memory};
    }
    if (declaration.passing == Type::other) {
        return {.size = facts.size, .type = facts.type};
    }
    if (facts.type == Type::other) {
        return {.size = sizeof(void*), .type = declaration.passing};
    }
    return {.size = sizeof(void*), .type = Type::buffer, .pointee = facts.type, .pointee_size = facts.size};
}

std::map<std::string, std::vector<Declaration>> declarations_in(const Driver& driver, void* program) {
    std::map<std::string, std::vector<Declaration>> kernels;
    for (const std::string& name : split(ask_text(driver.program_info, program, Info::program_kernel_names), ";")) {
        const Object kernel = driver.make_kernel(program, name);
        const auto count = ask<unsigned>(driver.kernel_info, kernel.get(), Info::kernel_parameter_count);
        std::vector<Declaration>& declarations = kernels[name];
        for (unsigned index = 0; index < count; ++index) {
            declarations.push_back(declaration_of(driver, kernel.get(), index));
        }
    }
    return kernels;
}

} // namespace

std::vector<KernelEntry> list_kernels(const SourceBuilder& builder, void* program, const std::string& text,
                                      const std::string& options) {
    const auto declared = declarations_in(builder.driver, program);
    std::map<std::string, TypeFacts> facts;
    std::set<std::string> unknown;
    std::set<std::string> passed_by_value;
    for (const auto& [name, declarations] : declared) {
        for (const Declaration& declaration : declarations) {
            if (const std::optional<TypeFacts> known = built_in_facts(declaration.type_name)) {
                facts[declaration.type_name] = *known;
            } else {
                unknown.insert(declaration.type_name);
            }
            if (declaration.passing == Type::other) {
                passed_by_value.insert(declaration.type_name);
            }
        }
    }
    facts.merge(TypeSurvey(builder, text, options).run(unknown, passed_by_value));

    std::vector<KernelEntry> kernels;
    for (const auto& [name, declarations] : declared) {
        KernelEntry kernel{.symbol = name};
        for (const Declaration& declaration : declarations) {
            kernel.parameters.push_back(parameter_for(declaration, facts.at(declaration.type_name)));
        }
        kernels.push_back(std::move(kernel));
    }
    return kernels;
}

} // namespace kbuild::opencl
