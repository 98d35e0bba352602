// A profile as a CMake toolchain file.
//
// CMake pastes most flags into a Makefile, a Ninja file or a link script, and what it escapes on the way differs among
// these and among its versions. So a flag with a character that any of them reads goes through a response file, which
// the toolchain file writes into the build folder.
#include "support/digest.hpp"
#include "toolchains/formats/exported_profile.hpp"
#include "toolchains/formats/portable.hpp"

namespace kbuild {
namespace {

bool is_at_risk(const Strings& words) { return join(words, "").find_first_of("$;#<>[]\\\n") != std::string::npos; }

/// Gives the text as it stands between CMake's double quotes.
std::string cmake_escaped(const std::string& text) {
    std::string result;
    for (const char letter : text) {
        if (letter == '\\' || letter == '"' || letter == '$') {
            result += '\\';
        }
        result += letter;
    }
    return result;
}

class CMakeWriter {
public:
    /// Sets a list of plain values.
    void set(const std::string& name, const Strings& values, const std::string& command = "set(") {
        Strings items;
        for (const std::string& value : values) {
            items.push_back(replace_all(cmake_escaped(value), ";", "\\;"));
        }
        set_escaped(name, items, command);
    }

    /// Sets a piece of a command line.
    void set_command_line(const std::string& name, const Strings& words, const std::string& dialect) {
        if (dialect == "gnu" && is_at_risk(words)) {
            set_escaped(name, {write(driver_response_file(words))});
        } else {
            set_escaped(name, {cmake_escaped(replace_all(to_shell(words), "$", "$$"))});
        }
    }

    /// Sets options as one SHELL: item, since CMake would otherwise drop a repeated word such as -isystem.
    void set_options(const std::string& name, const Strings& words, const std::string& dialect) {
        if (dialect == "gnu" && is_at_risk(words)) {
            set_escaped(name, {"SHELL:" + write(driver_response_file(words))});
        } else if (!words.empty()) {
            set(name, {"SHELL:" + to_shell(words)});
        }
    }

    /// Sets items for target_link_libraries.
    void set_link_items(const std::string& name, const Strings& words, const std::string& dialect) {
        if (dialect != "gnu") {
            set(name, words);
            return;
        }
        Strings items;
        for (const Option& option : split_options(words)) {
            items.push_back(link_item(option));
        }
        set_escaped(name, items);
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    void set_escaped(const std::string& name, const Strings& items, const std::string& command = "set(") {
        if (!join(items, "").empty()) {
            text_ += command + name + " \"" + join(items, "\" \"") + "\")\n";
        }
    }

    /// Returns the flag that reads the file, escaped. The name follows the content, so that a change rebuilds.
    std::string write(const ResponseFile& file) {
        const std::string path = "${CMAKE_BINARY_DIR}/kbuild-" + digest_of(file.text).hex().substr(0, 16) + ".rsp";
        text_ += "file(WRITE \"" + path + "\" \"" + replace_all(cmake_escaped(file.text), "\n", "\\n") + "\")\n";
        return file.flag + "\\\"" + path + "\\\"";
    }

    /// CMake quotes a path itself, and pastes an item that starts with a dash. It takes any other for a library's name.
    std::string link_item(const Option& option) {
        if (is_at_risk(option)) {
            const std::optional<ResponseFile> file = linker_response_file(option);
            if (!file) {
                throw Error(Fault::usage, "CMake cannot pass on a Library's link flag " + to_shell(option),
                            "move it to the profile's `link_flags`");
            }
            return write(*file);
        }
        if (!option.front().starts_with('-')) {
            return cmake_escaped(option.front());
        }
        Option rest = option;
        rest.front().erase(0, 1);
        return "-" + cmake_escaped(to_shell(rest));
    }

    std::string text_ = "# Written by `kbuild profile export`. Use it with cmake --toolchain FILE.\n";
};

void write_cuda(const Tool& cuda, const Target& target, CMakeWriter& writer) {
    Strings architectures;
    for (const GpuTarget& gpu : target.gpus) {
        architectures.push_back(gpu.arch);
        if (gpu.cubin != gpu.ptx) {
            architectures.back() += gpu.cubin ? "-real" : "-virtual";
        }
    }
    if (!cuda.host.empty()) {
        writer.set("CMAKE_CUDA_HOST_COMPILER", {cuda.host.front().program});
    }
    writer.set("CMAKE_CUDA_ARCHITECTURES", architectures);
    writer.set("CUDAToolkit_ROOT", {cuda.root});
}

} // namespace

std::string cmake_file(const ExportedProfile& profile) {
    CMakeWriter writer;
    if (profile.crosses()) {
        const std::map<std::string, std::string> systems{
            {"windows", "Windows"}, {"macos", "Darwin"}, {"linux", "Linux"}};
        writer.set("CMAKE_SYSTEM_NAME", {systems.at(profile.target.os)});
        writer.set("CMAKE_SYSTEM_PROCESSOR", {profile.target.arch});
    }
    for (const auto& [language, exported] : profile.languages) {
        const std::string prefix = "CMAKE_" + exported.cmake_name;
        writer.set(prefix + "_COMPILER", exported.command);
        writer.set_command_line(prefix + "_FLAGS_INIT", exported.flags, exported.dialect);
    }
    const ExportedLanguage& cxx = profile.languages.at(Language::cxx);
    for (const std::string kind : {"EXE", "SHARED", "MODULE"}) {
        writer.set_command_line("CMAKE_" + kind + "_LINKER_FLAGS_INIT", cxx.link_flags, cxx.dialect);
    }
    if (profile.gpu_compiler) {
        write_cuda(*profile.gpu_compiler, profile.target, writer);
    }
    writer.set("CMAKE_PREFIX_PATH", profile.roots, "list(PREPEND ");
    for (const auto& [name, flags] : profile.libraries) {
        writer.set_options("KBUILD_" + upper(name) + "_CFLAGS", flags.compile, cxx.dialect);
        writer.set_link_items("KBUILD_" + upper(name) + "_LIBS", flags.link, cxx.dialect);
    }
    return writer.text();
}

} // namespace kbuild
