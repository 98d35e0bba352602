// The parts of the MSVC Compiler, and what other Compilers need of it on Windows.
#pragma once

#include "platform/windows_text.hpp"
#include "toolchains/formats/output.hpp"

namespace kbuild {

inline bool is_clang_cl(const Tool& tool) { return tool.facts.contains("clang"); }
inline bool is_msvc(const Tool& tool) { return tool.family == "msvc"; }
inline std::string crt_flag(const Settings& settings) { return settings.static_crt ? "/MT" : "/MD"; }

/// The words all go on one line, since /link reaches only to the end of its own.
inline std::string msvc_response_file(const Strings& words) {
    return std::string(byte_order_mark) + windows_command_line(words) + "\r\n";
}

/// A step that runs the driver.
Step msvc_step(const Tool& tool, const Strings& flags, const std::string& folder, const std::string& work);
/// Gives the variables for a step, with those that vcvarsall set if it had to be asked.
Environment msvc_environment(const Tool& tool);

std::vector<Step> probe_msvc(const Tool& candidate, const std::string& work);
Recognition recognise_msvc(Tool& candidate, const std::vector<Output>& outputs);

/// Where cl looks for includes in this step, which it does not print.
Strings msvc_search_dirs(const Tool& tool, const Step& step);
Report read_msvc_compile(const Tool& tool, const Step& step, const Output& output);
Report read_msvc_link(const Tool& tool, const Step& step, const Output& output);

/// Adds an object to a DLL's link that tells kbuild's loader where the DLLs that it needs lie. Returns its path.
std::string add_run_path(const Strings& folders, const Target& target, const std::string& work,
                         std::map<std::string, std::string>& files);

/// The worker's `msvc` task. Only the worker links it.
int run_msvc_task(const Strings& argv);

} // namespace kbuild
