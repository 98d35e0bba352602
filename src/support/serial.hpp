// How the public structs are packed. Records name the build of kbuild that wrote them, so these may change freely.
#pragma once

#include "support/archive.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

template <class Archive> void serialize(Archive& archive, Location& v) {
    archive(v.file, v.line, v.column, v.width, v.text);
}
template <class Archive> void serialize(Archive& archive, ErrorDetails& v) {
    archive(v.fault, v.message, v.help, v.location, v.notes, v.log, v.first_tried);
}
template <class Archive> void serialize(Archive& archive, Command& v) { archive(v.argv, v.folder, v.environment); }
template <class Archive> void serialize(Archive& archive, Output& v) {
    archive(v.status, v.signal, v.timed_out, v.out, v.err, v.files);
}
template <class Archive> void serialize(Archive& archive, Requirement& v) { archive(v.headers, v.symbols); }
template <class Archive> void serialize(Archive& archive, GpuTarget& v) {
    auto& [arch, has_machine_code, has_portable_code] = v;
    archive(arch, has_machine_code, has_portable_code);
}
template <class Archive> void serialize(Archive& archive, EnvironmentFlags& v) {
    archive(v.c.include_dirs, v.c.flags, v.cxx.include_dirs, v.cxx.flags, v.lib_dirs, v.link_flags);
    archive(v.c.system_include_dirs, v.cxx.system_include_dirs);
}
template <class Archive> void serialize(Archive& archive, Usage& v) {
    archive(v.include_dirs, v.system_include_dirs, v.defines, v.lib_dirs, v.libs, v.runtime_dirs, v.frameworks,
            v.undefined_symbols, v.flags, v.link_flags, v.link_flags_before, v.environment);
}
template <class Archive> void serialize(Archive& archive, Settings& v) {
    // These fail to compile when a struct gains a field, which must then be packed too.
    auto& [usage, target, standard, c_standard, optimize, debug, fast_math, exact_math, relocatable, static_crt] = v;
    archive(usage, standard, c_standard, optimize, debug, fast_math, exact_math, relocatable, static_crt);
    auto& [os, arch, cpu, missing_features, gpus] = target;
    archive(os, arch, cpu, missing_features, gpus);
}
template <class Archive> void serialize(Archive& archive, Tool& v) {
    archive(v.language, v.program, v.arguments, v.root, v.host, v.version, v.os, v.arch, v.include_dirs, v.lib_dirs,
            v.gpu_archs, v.wrapper, v.facts, v.family, v.name, v.cpu, v.runtime_dirs, v.identity);
}
template <class Archive> void serialize(Archive& archive, KernelParameter& v) {
    archive(v.size, v.type, v.pointee, v.pointee_size);
}
template <class Archive> void serialize(Archive& archive, KernelEntry& v) { archive(v.symbol, v.alias, v.parameters); }
template <class Archive> void serialize(Archive& archive, Device& v) {
    archive(v.backend, v.index, v.name, v.arch, v.driver, v.driver_release, v.address, v.memory_bytes, v.is_exclusive,
            v.environment);
}

} // namespace kbuild
