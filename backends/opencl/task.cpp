// The worker's side of a compile. The driver gets a short text that defines the macros and includes the sources, so it
// reads each file as a C compiler would, and its errors name the user's files.
#include "backends/opencl/task.hpp"

#include "backends/opencl/build_log.hpp"
#include "backends/opencl/devices.hpp"
#include "backends/opencl/image.hpp"
#include "backends/opencl/opencl.hpp"
#include "backends/opencl/parameters.hpp"
#include "platform/driver_start.hpp"
#include "platform/files.hpp"

#include <cstdio>

namespace kbuild::opencl {
namespace {

/// A compile, as the task's arguments describe it.
struct ProgramRequest {
    std::string arch{};
    std::string work{};
    Strings sources{};
    Strings macros{}; ///< Each is "NAME" or "NAME=VALUE".
    Strings include_dirs{};
    Strings options{};
};

ProgramRequest parse_request(const Strings& argv) {
    // Some drivers search the working folder unasked. Naming it makes all of them alike.
    ProgramRequest request{.arch = argv.at(2), .work = argv.at(3), .include_dirs = {"."}};
    std::size_t at = 4;
    for (; argv.at(at) != "--"; ++at) {
        request.sources.push_back(argv[at]);
    }
    for (const std::string& word : std::span(argv).subspan(at + 1)) {
        if (word.starts_with("-D")) {
            request.macros.push_back(word.substr(2));
        } else if (word.starts_with("-I")) {
            request.include_dirs.push_back(word.substr(2));
        } else {
            request.options.push_back(word);
        }
    }
    return request;
}

/// A macro is not given as an option, since no way of quoting its value suits every driver.
std::string definition_of(const std::string& macro) {
    const std::size_t equals = macro.find('=');
    std::string value = "1";
    if (equals != std::string::npos) {
        value = macro.substr(equals + 1);
    }
    // The empty line keeps a backslash at the value's end from taking in the next directive.
    return "#undef " + macro.substr(0, macro.find_first_of("(=")) + "\n#define " + macro.substr(0, equals) + " " +
           value + "\n\n";
}

std::string inclusion_of(const std::string& source) {
    if (source.find_first_of("\"\r\n") == std::string::npos) {
        return "#include \"" + source + "\"\n";
    }
    if (source.find_first_of(">\r\n") == std::string::npos) {
        return "#include <" + source + ">\n";
    }
    throw Error(Fault::failure, "no #include can name the source " + source + ": rename it");
}

/// Makes the next line count as that line of `file`.
std::string line_directive(unsigned line, const std::string& file) {
    const std::string escaped = replace_all(replace_all(file, "\\", "\\\\"), "\"", "\\\"");
    return "#line " + std::to_string(line) + " \"" + escaped + "\"\n";
}

/// Gives the last line of the last source. An error at the end of the input, such as a missing brace, points there.
Location end_of_sources(const ProgramRequest& request) {
    const std::string last = read_file(request.sources.back());
    const auto breaks = std::ranges::count(last.substr(0, last.size() - 1), '\n');
    return {.file = request.sources.back(), .line = static_cast<unsigned>(breaks) + 1};
}

std::string wrapper_text(const ProgramRequest& request, const Location& end) {
    std::string text = line_directive(1, wrapper_name);
    for (const std::string& macro : request.macros) {
        text += definition_of(macro);
    }
    for (const std::string& source : request.sources) {
        text += inclusion_of(source);
    }
    return text + line_directive(end.line, end.file) + "\n";
}

/// Only OpenCL 2.0 made -g an option of every driver. NVIDIA's has another for line numbers.
Strings with_debug_option_of(const SourceBuilder& builder, Strings options) {
    if (!has(options, "-g")) {
        return options;
    }
    std::erase(options, "-g");
    for (const char* option : {"-g", "-nv-line-info"}) {
        if (builder.build("__kernel void nothing(__global int* x) { *x = 0; }", option).status == success) {
            options.emplace_back(option);
            break;
        }
    }
    return options;
}

std::string binary_of(const Driver& driver, void* program) {
    std::string binary(ask<std::size_t>(driver.program_info, program, Info::program_binary_sizes), '\0');
    if (binary.empty()) {
        throw Error(Fault::failure, "the OpenCL driver gives no binary of the program that it built");
    }
    char* start = binary.data();
    demand(driver.program_info(program, Info::program_binaries, sizeof start, static_cast<void*>(&start), nullptr),
           "fetching the program's binary");
    return binary;
}

std::string kernel_list_text(const std::vector<KernelEntry>& kernels) {
    std::string text;
    for (const KernelEntry& kernel : kernels) {
        text += kernel.symbol;
        for (const KernelParameter& parameter : kernel.parameters) {
            text += " " + std::to_string(parameter.size) + " " + std::to_string(static_cast<int>(parameter.type));
            text += " " + std::to_string(static_cast<int>(parameter.pointee));
            text += " " + std::to_string(parameter.pointee_size);
        }
        text += "\n";
    }
    return text;
}

/// Comments count too, so the answer is never a wrong "no". The last word is a trigraph, which can join lines.
bool may_name_a_file(const std::string& text) {
    const std::string joined = join(split(text, "\\ \t\r\n#"), "");
    return std::ranges::any_of(
        Strings{"include", "import\"", "import<", "__has_embed", "embed\"", "embed<", "incbin", "?\?/"},
        [&](const std::string& word) { return contains(joined, word); });
}

bool reads_only_its_sources(const ProgramRequest& request) {
    const auto source_may = [](const std::string& source) { return may_name_a_file(read_file(source)); };
    return std::ranges::none_of(request.sources, source_may) && std::ranges::none_of(request.macros, may_name_a_file);
}

int compile_program(const ProgramRequest& request) {
    const DeviceList list = start_driver([] { return DeviceList(); });
    const SourceBuilder builder =
        start_driver([&] { return SourceBuilder(list.driver(), list.handle_of(list.device_with(request.arch))); });
    const std::string code_options = join(with_debug_option_of(builder, request.options), " ");
    const std::string options = "-cl-kernel-arg-info -I " + join(request.include_dirs, " -I ") + " " + code_options;
    const Location end = end_of_sources(request);
    const std::string text = wrapper_text(request, end);

    const SourceBuild built = builder.build(text, options);
    std::fprintf(stderr, "%s\n", with_wrapper_places(built.log, text, end).c_str());
    if (built.status != success && !trim(built.log).empty()) {
        return 1;
    }
    demand(built.status, "building the program");
    void* program = built.program.get();
    write_file(request.work + kernels_file, kernel_list_text(list_kernels(builder, program, text, options)));
    if (reads_only_its_sources(request)) {
        write_file(request.work + sole_inputs_file, join(request.sources, "\n"));
    }
    write_file(request.work + image_file,
               image_bytes({binary_of(builder.driver, program), request.arch, code_options}));
    return 0;
}

} // namespace
} // namespace kbuild::opencl

int kbuild::run_opencl(const Strings& argv) { return opencl::compile_program(opencl::parse_request(argv)); }
