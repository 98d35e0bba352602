#include "runtime/kernel_signature.hpp"

#include "platform/dynamic_library.hpp"
#include "support/text.hpp"

#include <cstring>

namespace kbuild {
namespace {

using ArgumentType = Argument::Type;

/// Gives the position of the bracket that opens the one at the end of `text`.
std::size_t opening_of(std::string_view text) {
    int depth = 0;
    for (std::size_t at = text.size(); at-- > 0;) {
        if (text[at] == ')') {
            ++depth;
        } else if (text[at] == '(') {
            --depth;
        }
        if (depth == 0) {
            return at;
        }
    }
    return 0;
}

/// Gives the parameters' C++ types, or nothing if the name is not mangled.
Strings source_types(const std::string& symbol) {
    const std::string full = demangle(symbol);
    if (!full.ends_with(')')) {
        return {};
    }
    Strings types{""};
    int depth = 0;
    for (std::size_t at = opening_of(full) + 1; at + 1 < full.size(); ++at) {
        const char letter = full[at];
        if (letter == '(' || letter == '<') {
            ++depth;
        } else if (letter == ')' || letter == '>') {
            --depth;
        }
        if (depth == 0 && letter == ',') {
            types.emplace_back();
        } else {
            types.back() += letter;
        }
    }
    return types;
}

void refine_with_source_type(std::string type, Argument& expected) {
    struct Arithmetic {
        ArgumentType type;
        std::size_t size;
    };
    static const std::map<std::string, Arithmetic> arithmetic{
        {"float", {ArgumentType::real, 4}},       {"double", {ArgumentType::real, 8}},
        {"short", {ArgumentType::integer, 2}},    {"int", {ArgumentType::integer, 4}},
        {"longlong", {ArgumentType::integer, 8}}, {"long", {ArgumentType::integer, 8}}};
    for (const char* noise : {"const", "volatile", "unsigned", "__restrict__", "restrict", " "}) {
        type = replace_all(type, noise, "");
    }
    const bool is_pointer = type.ends_with('*');
    if (is_pointer) {
        expected.type = ArgumentType::pointer;
        type.pop_back();
    }
    const auto known = arithmetic.find(type);
    if (known == arithmetic.end()) {
        return;
    }
    if (is_pointer) {
        expected.pointee = known->second.type;
        expected.pointee_size = known->second.size;
    } else {
        expected.type = known->second.type;
    }
}

std::string describe_scalar(ArgumentType type, std::size_t size) {
    const std::string bytes = std::to_string(size) + "-byte ";
    if (type == ArgumentType::integer) {
        return bytes + "integer";
    }
    if (type != ArgumentType::real) {
        return bytes + "value";
    }
    if (size == sizeof(float)) {
        return "float";
    }
    return size == sizeof(double) ? "double" : bytes + "real";
}

bool is_null_pointer(const Argument& argument) {
    const void* const null = nullptr;
    return argument.type == ArgumentType::pointer &&
           std::memcmp(argument.value, static_cast<const void*>(&null), sizeof null) == 0;
}

/// A handle is no address, so nothing else may stand for one.
bool is_handle(const Argument& argument) {
    return argument.type == ArgumentType::buffer || argument.type == ArgumentType::local_memory ||
           argument.type == ArgumentType::sampler;
}

/// A pointer to bytes may point to anything.
bool pointees_agree(const Argument& given, const Argument& expected) {
    if (given.pointee_size <= 1 || expected.pointee_size <= 1) {
        return true;
    }
    return given.pointee == expected.pointee && given.pointee_size == expected.pointee_size;
}

} // namespace

std::string source_name(const std::string& symbol) {
    std::string name = demangle(symbol);
    if (name.ends_with(')')) {
        name.resize(opening_of(name));
    }
    if (constexpr std::string_view result = "void "; name.starts_with(result)) {
        name.erase(0, result.size());
    }
    return replace_all(name, "(anonymous namespace)::", "");
}

std::vector<Argument> expected_arguments(const KernelEntry& entry) {
    const Strings types = source_types(entry.symbol);
    std::vector<Argument> all;
    for (const KernelParameter& parameter : entry.parameters) {
        Argument expected{.size = parameter.size,
                          .type = parameter.type,
                          .pointee = parameter.pointee,
                          .pointee_size = parameter.pointee_size};
        if (types.size() == entry.parameters.size()) {
            refine_with_source_type(types[all.size()], expected);
        }
        all.push_back(expected);
    }
    return all;
}

bool fits(const Argument& given, const Argument& expected) {
    if (expected.type == ArgumentType::image) {
        return given.type == ArgumentType::buffer;
    }
    if (is_handle(given) || is_handle(expected)) {
        const bool is_null_buffer = expected.type == ArgumentType::buffer && is_null_pointer(given);
        return (given.type == expected.type || is_null_buffer) && pointees_agree(given, expected);
    }
    // An address may come as an integer, and a struct's bytes may stand for anything.
    const bool both_known = given.type != ArgumentType::other && expected.type != ArgumentType::other;
    if (both_known && (given.type == ArgumentType::real) != (expected.type == ArgumentType::real)) {
        return false;
    }
    return given.size == expected.size && pointees_agree(given, expected);
}

std::string describe(const Argument& argument) {
    const bool knows_pointee = argument.pointee != ArgumentType::other;
    const std::string pointee = describe_scalar(argument.pointee, argument.pointee_size);
    switch (argument.type) {
    case ArgumentType::pointer:
        return knows_pointee ? "pointer to " + pointee : "pointer";
    case ArgumentType::buffer:
        return knows_pointee ? "buffer of " + pointee : "buffer";
    case ArgumentType::image:
        return "image or pipe";
    case ArgumentType::sampler:
        return "sampler";
    case ArgumentType::local_memory:
        return "kbuild::LocalMemory";
    default:
        return describe_scalar(argument.type, argument.size);
    }
}

} // namespace kbuild
