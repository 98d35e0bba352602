#include "toolchains/nvidia/nvcc_host_passes.hpp"

#include "support/digest.hpp"
#include "toolchains/formats/gnu_options.hpp"
#include "toolchains/nvidia/host_text.hpp"

namespace kbuild {
namespace {

/// Says whether the option is known to put no line numbers in the code, and to leave the assembly plain text.
bool is_ordinary(const Option& option) {
    static const Strings starts =
        split("-D -U -I -isystem -iquote -idirafter -B --sysroot --target -O -m -W -w -Qunused -std -pedantic -pthread "
              "-fno- -fPIC -fpic -fdiagnostics -fmessage-length -fvisibility -ffast-math -ffp- -fopenmp -fwrapv "
              "-fexceptions -frtti -fpermissive -fstrict- -funroll- -ftree- -fomit-frame-pointer -fsigned-char "
              "-funsigned-char -ffunction-sections -fdata-sections -fstack-protector -fstack-clash -fcf-protection",
              " ");
    return std::ranges::any_of(starts, [&](const std::string& start) { return option.front().starts_with(start); });
}

} // namespace

std::optional<HostCompile> host_compile_for(const Tool& host, const Settings& settings, const CompileJob& job,
                                            const Command& command) {
    // The command is: PROGRAM FLAG... @FILE FLAG... SOURCE -o OUTPUT. That file holds the flags for `settings`.
    const Strings& argv = command.argv;
    constexpr std::ptrdiff_t last_words = 3;
    const auto file = std::ranges::find_if(argv, [](const std::string& word) { return word.starts_with('@'); });
    if (host.wrapper || argv.end() - file <= last_words || argv[argv.size() - 2] != "-o" ||
        !file->ends_with("/host-arguments")) {
        return std::nullopt;
    }
    std::vector<Option> first = split_options({argv.begin() + 1, file});
    std::erase_if(first, [](const Option& option) { return option.front() == "-c" || option.front() == "-x"; });
    HostCompile compile{.settings = settings,
                        .job = {.product = Product::assembly,
                                .language = Language::cuda,
                                .folder = job.folder,
                                .environment = command.environment,
                                .first_flags = words_of(first),
                                .last_flags = {file + 1, argv.end() - last_words}}};
    std::erase_if(first, [](const Option& option) { return operand_of(option, "-D").has_value(); });
    compile.first_flags_without_macros = words_of(first);
    Strings flags = compile.job.first_flags;
    append(flags, host.arguments);
    append(flags, host.compiler->code_flags(host, settings, Language::cuda));
    append(flags, compile.job.last_flags);
    if (!std::ranges::all_of(split_options(flags), is_ordinary)) {
        return std::nullopt;
    }
    return compile;
}

HostCompile with_host_files(HostCompile compile, const HostPassFiles& names, const PassInputs& inputs,
                            const std::string& stem) {
    const std::string embedding = without_device_code(inputs.at(names.empty_embedding));
    compile.job.source = stem + ".cudafe1.cpp";
    const auto files_of = [&](HostText text) {
        PassFiles files;
        files[compile.job.source] = std::move(text.main);
        files[stem + ".cudafe1.stub.c"] = std::move(text.stub);
        files[names.embedding] = embedding;
        return files;
    };
    HostText text{std::string(inputs.at(names.main)), std::string(inputs.at(names.stub))};
    const HostTextDigests digests = digests_of(text);
    compile.identity = Key("exact").add(digests.exact).add(embedding).digest().hex();
    if (!digests.loose.empty()) {
        compile.loose_identity = Key("loose").add(digests.loose).add(embedding).digest().hex();
    }
    SplitHostText split = split_host_text(text, inputs.at(names.preprocessed), compile.job.folder);
    compile.files = files_of(std::move(text));
    compile.front = std::move(split.front);
    compile.files_after_front = files_of(std::move(split.rest));
    compile.restore = [name = split.unnamed_namespace](std::string assembly) {
        return restore_unnamed_namespace(std::move(assembly), name);
    };
    return compile;
}

std::optional<std::string> whole_assembly(const HostPassFiles& names, const PassInputs& inputs) {
    const std::string_view embedding = inputs.at(names.embedding);
    if (without_device_code(embedding) != without_device_code(inputs.at(names.empty_embedding))) {
        return std::nullopt;
    }
    return with_device_code(inputs.at(names.assembly), embedding);
}

} // namespace kbuild
