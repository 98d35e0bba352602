#pragma once

#include <kbuild/error.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace kbuild {

/// A file on disk, or text in memory. The name's ending (.c, .cpp, .cu, .cl) gives the language.
struct Source {
    std::string name{};
    std::optional<std::string> content{};

    static Source file(const std::filesystem::path& path) { return {path.string(), std::nullopt}; }
    static Source text(std::string name, std::string content) { return {std::move(name), std::move(content)}; }
};

enum class Kind {
    shared, ///< Host code, with or without .cu files, built to a shared library.
    device, ///< Kernels alone, built to a cubin, a fatbin or an OpenCL driver's binary.
};

enum class Optimize { none, size, speed };

/// Macro names and their replacement text. A value reaches the compiler unchanged.
using Defines = std::map<std::string, std::string>;

/// Raw flags by dialect: "gnu", "msvc", "nvcc", "opencl", or that of a Compiler from outside.
using DialectFlags = std::map<std::string, std::vector<std::string>>;

/// What a Library must offer for a module to use it.
struct Requirement {
    std::vector<std::string> headers{};
    std::vector<std::string> symbols{};
};

/// What a module is made of and what it needs. A module.toml has the same fields.
struct Spec {
    std::string name{}; ///< Default: the first source's stem.
    Kind kind = Kind::shared;
    std::filesystem::path folder{}; ///< Base of relative paths. Default: the working folder.

    std::vector<Source> sources{};
    std::vector<Source> headers{}; ///< In-memory headers, which sources include by name.
    std::vector<std::filesystem::path> include_dirs{};
    Defines defines{};

    std::vector<std::string> libraries{};          ///< "blas", or with a constraint: "cuda >= 12.4".
    std::vector<std::string> optional_libraries{}; ///< Each one found defines KBUILD_HAVE_<NAME>.
    std::map<std::string, Requirement> require{};  ///< By Library name.

    std::string standard = "c++17"; ///< For C++ and CUDA sources.
    std::string c_standard = "c11";
    Optimize optimize = Optimize::speed;
    bool debug = false;
    bool fast_math = false;
    bool exact_math = false; ///< Undoes fast math that raw flags, such as the profile's, ask for.
    bool relocatable_device_code = false;
    DialectFlags flags{};
    DialectFlags link_flags{};

    /// Template kernels of a device module to instantiate, such as "scale<float, 4>".
    std::vector<std::string> kernels{};

    /// Headers that are worth precompiling from the first build, as sources name them: "torch/extension.h".
    std::vector<std::string> precompile{};

    std::optional<Source> check{}; ///< What `verify` runs: see <kbuild/check.hpp>.

    /// Where module.toml wrote each source, folder and Library, for error messages.
    std::map<std::string, Location> origins{};
};

} // namespace kbuild
