#include "cache/bundle/stored_fields.hpp"

namespace kbuild {
namespace {

/// A field's own name, if it has one, follows the prefix. A source has no prefix, so it must come last.
constexpr std::pair<FieldType, std::string_view> stored_prefixes[] = {
    {FieldType::header, "the header "},
    {FieldType::macro, "the macro "},
    {FieldType::source_list, "the list of sources"},
    {FieldType::include_dirs, "the list of include folders"},
    {FieldType::libraries, "the list of libraries"},
    {FieldType::flags, "the list of flags"},
    {FieldType::kernels, "the list of kernels"},
    {FieldType::standard, "the language standard"},
    {FieldType::code_generation, "a code generation setting"},
    {FieldType::source, ""},
};

} // namespace

std::map<std::string, std::string> stored_fields(const RequestFields& fields) {
    std::map<std::string, std::string> stored;
    for (const auto& [field, digest] : fields) {
        for (const auto& [type, prefix] : stored_prefixes) {
            if (type == field.type) {
                stored[std::string(prefix) + field.name] = digest;
            }
        }
    }
    return stored;
}

RequestFields fields_from(const std::map<std::string, std::string>& stored) {
    RequestFields fields;
    for (const auto& [name, digest] : stored) {
        for (const auto& [type, prefix] : stored_prefixes) {
            if (name.starts_with(prefix)) {
                fields[{type, name.substr(prefix.size())}] = digest;
                break;
            }
        }
    }
    return fields;
}

} // namespace kbuild
