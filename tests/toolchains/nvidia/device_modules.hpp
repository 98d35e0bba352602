// Builds small device modules, for the tests of NVRTC.
#pragma once

#include "common/sandbox.hpp"

namespace kbuild::test {

#define NEED_TOOLKIT NEED(!toolkit().empty(), "the CUDA toolkit")

inline Spec device_spec(const Sandbox& box, const std::string& source) {
    box.write("k.cu", source);
    box.write("inc/empty.h", "");
    Spec spec = box.spec({"k.cu"});
    spec.kind = Kind::device;
    spec.include_dirs = {"inc"};
    return spec;
}

inline Artifact build_with(Sandbox& box, const std::string& family, const Spec& spec,
                           const std::string& target = "sm_90") {
    box.settings = {"target.gpus=" + target, "compiler.device=" + family};
    Artifact artifact = box.session().build(spec);
    box.session().wait_for_precompiling();
    return artifact;
}

/// The name and the machine code of each kernel.
inline std::string kernels_of(const Sandbox& box, const Artifact& artifact) {
    return box.shell("f=" + artifact.path.string() +
                     "; for s in $(readelf -SW $f 2>/dev/null | grep -o ' \\.text\\.[^ ]*' | sort); do readelf -x $s "
                     "$f 2>/dev/null; done");
}

/// A definition that holds the text "<y>" or "<n>".
inline std::string answering(const std::string& condition) {
    return "__device__ char answer[] = {'<', (" + condition + ") ? 'y' : 'n', '>'};\n";
}

/// The same, for a condition of the preprocessor's.
inline std::string testing(const std::string& condition) {
    return "#if " + condition + "\n" + answering("1") + "#else\n" + answering("0") + "#endif\n";
}

inline bool says_yes(const Artifact& artifact) { return contains(read_file(artifact.path), "<y>"); }
inline bool is_by_nvrtc(const Artifact& artifact) { return artifact.compiler.starts_with("nvrtc"); }
inline std::string reasons_of(const Artifact& artifact) { return join(artifact.reasons, "; "); }

} // namespace kbuild::test
