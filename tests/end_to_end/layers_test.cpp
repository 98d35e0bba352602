// The rules of docs/architecture.md that the source tree itself can show.
#include "build/source_text.hpp"
#include "common/sandbox.hpp"
#include "toolchains/nvidia/nvrtc.hpp"

namespace kbuild::test {
namespace {

const std::string source_root = KBUILD_SOURCE_ROOT;

/// A folder may include itself and the folders before it.
const Strings& layers() {
    static const Strings folders{
        "include/kbuild",    "include/kbuild/suite",
        "toolchains/probes", "src/support",
        "src/platform",      "src/platform/tracer",
        "toolchains",        "toolchains/formats",
        "toolchains/flags",  "toolchains/msvc",
        "toolchains/gnu",    "toolchains/nvidia",
        "src/model",         "src/config",
        "src/cache",         "src/cache/local",
        "src/build",         "src/resolve",
        "src/cache/shared",  "src/cache/bundle",
        "src/runtime",       "src/session",
        "src/verify",        "src/interop",
        "backends/cpu",      "backends/cuda",
        "backends/opencl",   "backends",
        "kernels/common",    "kernels/limits",
        "kernels/rng",       "kernels/reduce",
        "kernels/conv",      "kernels",
        "src/worker",        "src/cli",
    };
    return folders;
}

/// Gives the C++ and CUDA files under a folder, by their paths in the source tree.
Strings sources_under(const std::string& folder) {
    Strings paths;
    for (const std::string& name : list_folder(path_in(source_root, folder))) {
        const std::string path = path_in(folder, name);
        if (stamp_of(path_in(source_root, path)).is_folder()) {
            append(paths, sources_under(path));
        } else if (has(Strings{".cpp", ".hpp", ".h", ".cu"}, suffix_of(name))) {
            paths.push_back(path);
        }
    }
    return paths;
}

/// Gives the project's own file that an include names. It is empty for another's header.
std::string included_file(const std::string& includer, const Include& include) {
    for (const std::string& folder : Strings{parent_of(includer), "include", "src", "kernels", "."}) {
        const std::string path = path_in(source_root, path_in(folder, include.name));
        if (stamp_of(path).is_file()) {
            return below(real_path(source_root), real_path(path)).value();
        }
    }
    return "";
}

bool may_include(const std::string& includer, const std::string& included) {
    const std::string from = parent_of(includer);
    const std::string to = parent_of(included);
    if (from == to) {
        return true;
    }
    // The suite is kbuild's first embedding framework, and the command is nearly one.
    if (from.starts_with("kernels")) {
        return to.starts_with("include") || to == "kernels" || to == "kernels/common" ||
               (from == "kernels" && to.starts_with("kernels"));
    }
    if (from == "src/cli") {
        return to.starts_with("include") ||
               (includer == "src/cli/terminal.hpp" && (to == "src/support" || to == "src/platform"));
    }
    // This file lists the tasks of the folders below it.
    if (includer == "toolchains/tasks.cpp") {
        return to.starts_with("toolchains") || to == "src/support";
    }
    return std::ranges::find(layers(), to) < std::ranges::find(layers(), from);
}

/// Says whether a word of code or of a string names a vendor, a compiler or a library.
bool is_particular_name(const std::string& word) {
    for (const char* part : {"CUDA", "NVCC", "NVRTC", "NVIDIA", "CUBIN", "FATBIN", "OPENCL", "CLANG", "MSVC", "BLAS",
                             "OPENMP", "GOMP", "THEANO", "VSWHERE"}) {
        if (contains(word, part)) {
            return true;
        }
    }
    return has(Strings{"GCC", "GNU", "PTX", "SM", "MKL", "POCL"}, word);
}

/// Gives the tokens of a file that break the rule's letter, but name nothing of a compiler, a library or a vendor.
Strings exempt_tokens(const std::string& file) {
    // Format 1 of bundles fixed these keys.
    if (file == "src/cache/bundle/format.cpp") {
        return {"\"cuda_compiler\"", "\"cuda_version\"", "cubin", "ptx"};
    }
    // This is a table of ELF.
    if (file == "src/platform/loaded_image_posix.cpp") {
        return {"DT_GNU_HASH", "gnu_hash_"};
    }
    // SM3 and SM4 are instruction sets, and every compiler defines this macro for the instruction set "cx16".
    if (file == "src/platform/processor.cpp") {
        return {"\"sm3\"", "\"sm4\"", "\"__ARM_FEATURE_SM4\"", "\"__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16\""};
    }
    // This is an option of the fish shell's `complete`.
    if (file == "src/cli/generate.cpp") {
        return {"\"-f\""};
    }
    return {};
}

bool is_compiler_flag(const std::string& token) {
    for (const char* start : {"\"-f", "\"-std", "\"-shared", "\"-X", "\"-W", "\"-O", "\"-march", "\"/nologo"}) {
        if (token.starts_with(start)) {
            return true;
        }
    }
    return false;
}

/// Gives the tokens of a file that name something which belongs in toolchains/ or backends/. Comments do not count.
Strings particular_tokens(const std::string& text) {
    Strings found;
    for (const Strings& line : nvrtc::tokens_by_line(text)) {
        for (const std::string& token : line) {
            std::string words = upper(token);
            std::ranges::replace_if(words, [](char letter) { return letter < 'A' || letter > 'Z'; }, ' ');
            if (is_compiler_flag(token) || std::ranges::any_of(split(words, " "), is_particular_name)) {
                found.push_back(token);
            }
        }
    }
    return found;
}

} // namespace

TEST_CASE("layers: includes run one way through every folder") {
    std::size_t includes = 0;
    for (const char* top : {"include", "src", "toolchains", "backends", "kernels"}) {
        for (const std::string& file : sources_under(top)) {
            CHECK_MESSAGE(has(layers(), parent_of(file)), parent_of(file), " has no place in the order");
            Mentions mentions;
            add_mentions(read_file(path_in(source_root, file)), mentions);
            for (const Include& include : mentions.headers) {
                if (const std::string included = included_file(file, include); !included.empty()) {
                    ++includes;
                    CHECK_MESSAGE(may_include(file, included), file, " includes ", included);
                }
            }
        }
    }
    CHECK(includes > 500);
    CHECK(!may_include("src/build/plan.cpp", "src/session/state.hpp"));
    CHECK(!may_include("src/session/state.cpp", "backends/cuda/cuda.hpp"));
}

TEST_CASE("layers: src/ names no compiler flag, library or vendor") {
    CHECK(particular_tokens("// CUDA\nrun(\"-fPIC\", cuda_root, \"nvcc said\", small);").size() == 3);

    for (const std::string& file : sources_under("src")) {
        Strings found = particular_tokens(read_file(path_in(source_root, file)));
        const Strings exempt = exempt_tokens(file);
        std::erase_if(found, [&](const std::string& token) { return has(exempt, token); });
        CHECK_MESSAGE(found.empty(), file, " names ", join(found, " "));
    }
}

} // namespace kbuild::test
