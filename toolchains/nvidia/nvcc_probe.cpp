// Finding out what an nvcc is, and whether it works with its host compiler.
#include "platform/windows_text.hpp"
#include "toolchains/nvidia/nvcc.hpp"

namespace kbuild {
namespace {

Recognition diagnose_nvcc(const Tool& candidate, const std::string& log) {
    // Under -v, nvcc prints each of its passes and their exit statuses.
    Strings lines = lines_of(log);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("#$") || line.starts_with("# --"); });
    std::string complaint = first_complaint(join(lines, "\n"));
    if (contains(log, "mathcalls.h") && contains(log, "exception specification")) {
        return rejected(
            "its headers clash with this system's glibc: " + complaint,
            "install a newer CUDA toolkit; another host compiler will not help, and NVRTC still builds device modules");
    }
    if (contains(complaint, "not found") || contains(complaint, "No such file") ||
        contains(complaint, "Unsupported .version")) {
        if (!lines.empty()) {
            constexpr std::size_t width = 200;
            complaint = shorten(lines.front(), width);
        }
        return rejected("the toolkit is incomplete, or mixed from several versions: " + complaint,
                        "reinstall it, all from one version");
    }
    // nvcc goes on to advise a flag that turns its check off, which is left out here.
    complaint = std::string(text_before(complaint, " The nvcc flag"));
    return {
        .mine = true,
        .rejection = "it refuses " + candidate.host.front().label() + ": " + complaint,
        .help =
            "install an older host compiler, or a newer CUDA toolkit, or name a host compiler in compiler.cuda_host",
        .blames_host = true};
}

/// Through a wrapper script nvcc still says where it really is. Through kbuild's own link, it is where it was found.
std::string nvcc_folder(const Tool& candidate, const std::string& log) {
    std::string folder = line_after(log, "#$ _HERE_=").value_or("");
    if (folder.empty() || contains(folder, "/toolkit/")) {
        return parent_of(candidate.program);
    }
    return folder;
}

/// The commands of nvcc's passes show any flag that a wrapper added. Their files are left out, being new each time.
void note_pass_options(const std::string& log, Tool& candidate) {
    for (const std::string& line : lines_of(log)) {
        if (!contains(line, "probe.cu")) {
            continue;
        }
        std::string& options = candidate.facts["options"];
        for (const std::string& word : split(line, " ")) {
            if (!contains(word, "/") || word.starts_with("-I") || word.starts_with("-D")) {
                options += word + " ";
            }
        }
    }
}

std::vector<Part> nvcc_parts(const std::string& bin) {
    const Strings folders{bin, bin + "/../nvvm/bin", bin + "/../nvvm/libdevice"};
    std::vector<Part> parts{{.name = program_file(bin + "/nvcc"), .role = Part::Role::driver},
                            {.name = "nvcc.profile", .folders = folders}};
    for (const char* program : {"cicc", "cudafe++", "ptxas", "fatbinary", "nvlink"}) {
        parts.push_back({.name = program_file(program), .folders = folders});
    }
    parts.push_back({.name = "libdevice.10.bc", .folders = folders});
    return parts;
}

} // namespace

std::vector<Step> probe_nvcc(const Tool& candidate, const std::string& work) {
    // Only a real compile shows whether the host compiler and the C library suit this toolkit.
    Step compile = nvcc_step(candidate, work, work);
    compile.files[work + "/probe.cu"] = "__global__ void probe(float* x) { *x = 1; }\n";
    forward_to_host(candidate, {}, work, compile);
    append(compile.command.argv, {"-v", "-cubin", "-std=c++17", "probe.cu", "-o", "probe.cubin"});
    Step version = nvcc_step(candidate, work, work);
    version.command.argv.emplace_back("--version");
    Step gpu_codes = nvcc_step(candidate, work, work);
    gpu_codes.command.argv.emplace_back("--list-gpu-code");
    return {compile, version, gpu_codes};
}

Recognition recognise_nvcc(Tool& candidate, const std::vector<Output>& outputs) {
    const Output& compile = outputs[0];
    const std::string& banner = outputs[1].out;
    const std::string& gpu_codes = outputs[2].out;
    const Strings from_version = lines_of(text_after(banner, ", V").value_or(""));
    if (!contains(banner, "Cuda compilation tools") || from_version.empty()) {
        return {};
    }
    candidate.version = from_version.front();
    candidate.os = candidate.host.front().os;
    candidate.arch = candidate.host.front().arch;
    for (const std::string& code : lines_of(gpu_codes)) {
        if (code.starts_with("sm_")) {
            candidate.gpu_archs.emplace_back(*text_after(code, "sm_"));
        }
    }
    if (!compile.succeeded()) {
        return diagnose_nvcc(candidate, compile.out + compile.err);
    }
    const std::string bin = nvcc_folder(candidate, compile.err);
    candidate.facts["bin"] = bin;
    note_pass_options(compile.err, candidate);
    // Debian keeps nvcc's passes apart from the toolkit's headers and libraries.
    if (!contains(bin, "/nvidia-cuda-toolkit/")) {
        candidate.root = parent_of(bin);
    }
    return {.mine = true, .parts = nvcc_parts(bin)};
}

} // namespace kbuild
