// The one list of a Spec's fields. Cache keys and messages to the worker both go through it.
#pragma once

#include "support/serial.hpp"

namespace kbuild {

/// Says what a group of a Spec's fields is about.
enum class FieldType : std::uint8_t {
    source,
    header,
    macro,
    source_list,
    include_dirs,
    libraries,
    flags,
    kernels,
    standard,
    code_generation,
    labels, ///< These do not change what is built.
};

/// Calls `visit(type, fields...)` for each group. Bundles store the groups' digests, so a new field needs a new group.
template <class SomeSpec, class Visit> void each_field_group(SomeSpec& spec, const Visit& visit) {
    // This fails to compile when Spec gains a field, which must then be given to `visit`.
    auto& [name, kind, folder, sources, headers, include_dirs, defines, libraries, optional_libraries, require,
           standard, c_standard, optimize, debug, fast_math, exact_math, relocatable_device_code, flags, link_flags,
           kernels, precompile, check, origins] = spec;
    visit(FieldType::source, sources);
    visit(FieldType::header, headers);
    visit(FieldType::macro, defines);
    visit(FieldType::include_dirs, include_dirs);
    visit(FieldType::libraries, libraries, optional_libraries, require);
    visit(FieldType::flags, flags, link_flags);
    visit(FieldType::kernels, kernels);
    visit(FieldType::standard, standard, c_standard);
    visit(FieldType::code_generation, kind, optimize, debug, fast_math, exact_math, relocatable_device_code);
    visit(FieldType::labels, name, folder, precompile, check, origins);
}

template <class Archive> void serialize(Archive& archive, Source& source) { archive(source.name, source.content); }

template <OwnArchive Archive> void serialize(Archive& archive, std::filesystem::path& path) {
    std::string text = path.string();
    archive(text);
    if constexpr (std::is_same_v<Archive, ByteReader>) {
        path = text;
    }
}

template <class Archive> void serialize(Archive& archive, Spec& spec) {
    each_field_group(spec, [&](FieldType /*type*/, auto&... fields) { archive(fields...); });
}

} // namespace kbuild
