// The headers that kbuild gives NVRTC.
#include "support/embedded.hpp"
#include "toolchains/nvidia/nvrtc.hpp"

namespace kbuild::nvrtc {
namespace {

std::string asking_for(const Strings& parts) {
    std::string text;
    for (const std::string& part : parts) {
        text += "#define KBUILD_WANT_" + part + "\n";
    }
    return text + "#include <kbuild_nvrtc.h>\n";
}

/// Some of the toolkit's headers declare the integer types themselves under NVRTC, with `long long` where nvcc has
/// `long`. This text includes such a header with those names hidden, and declares them as nvcc does.
std::string with_nvcc_integers(const std::string& header) {
    std::string hide;
    std::string restore;
    std::string in_libcudacxx;
    for (const char* stem :
         {"int64_t", "intptr_t", "intmax_t", "int_least64_t", "int_fast16_t", "int_fast32_t", "int_fast64_t"}) {
        for (const std::string& name : {std::string(stem), "u" + std::string(stem)}) {
            hide.append("#define ").append(name).append(" kbuild_hidden_").append(name).append("\n");
            restore.append("#undef ").append(name).append("\n");
            in_libcudacxx.append("using ::").append(name).append(";\n");
        }
    }
    if (contains(header, "cuda/std/")) {
        // Its namespace holds an inline one, and the macros that open both have had two names.
        for (const std::string opener : {"_LIBCUDACXX_BEGIN_NAMESPACE_STD", "_CCCL_BEGIN_NAMESPACE_CUDA_STD"}) {
            restore.append("#ifdef ").append(opener).append("\n").append(opener).append("\n").append(in_libcudacxx);
            restore.append(replace_all(opener, "BEGIN", "END")).append("\n#endif\n");
        }
    }
    const std::string original = "#include_next <" + header + ">\n";
    return "#pragma once\n#ifdef KBUILD_LONG_LONG\n" + original + "#else\n" + asking_for({"STDINT"}) + hide + original +
           restore + asking_for({"STDINT", "LIMITS"}) + "#endif\n";
}

} // namespace

std::map<std::string, std::string> supplied_headers() {
    const std::string once = "#pragma once\n";
    std::map<std::string, std::string> headers{
        {"kbuild_implicit.h", std::string(*embedded_file("toolchains/nvidia/nvrtc_implicit.h"))},
        {"kbuild_nvrtc.h", std::string(*embedded_file("toolchains/nvidia/nvrtc_headers.h"))},
        {"assert.h", asking_for({"ASSERT"})},
        {"float.h", once + asking_for({"FLOAT"})},
        {"limits.h", once + asking_for({"LIMITS"})},
        {"math.h", once + asking_for({"MATH"})},
        {"stddef.h", once + asking_for({"STDDEF"})},
        {"stdint.h", once + asking_for({"STDINT", "STDDEF"})},
        {"stdio.h", once + asking_for({"STDDEF"})},
        {"stdlib.h", once + asking_for({"STDDEF"})},
        {"string.h", once + asking_for({"STDDEF"})}};
    // <cmath> and its like promise overloads in std, which only nvcc can give.
    for (const std::string name : {"assert", "float", "limits", "stddef", "stdint", "stdio"}) {
        headers["c" + name] = headers.at(name + ".h");
    }
    // From CUDA 13, a source may also name libcu++'s headers by the folder that holds them.
    for (const std::string folder : {"cuda/std/", "cccl/cuda/std/"}) {
        const std::string limits = folder + "climits";
        headers[limits] = once + "#include_next <" + limits + ">\n" + asking_for({"LIMITS"});
        headers[folder + "cstdint"] = with_nvcc_integers(folder + "cstdint");
    }
    for (const std::string name :
         {"cuda_pipeline.h", "cuda_pipeline_primitives.h", "cuda_awbarrier.h", "cuda_awbarrier_primitives.h"}) {
        headers[name] = with_nvcc_integers(name);
    }
    return headers;
}

} // namespace kbuild::nvrtc
