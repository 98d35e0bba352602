#include "targets.hpp"

#include "build/source_text.hpp"
#include "cache/bundle/format.hpp"
#include "config/library_file.hpp"
#include "config/module_file.hpp"
#include "config/shared_settings.hpp"
#include "platform/pe.hpp"
#include "toolchains/formats/ini.hpp"

#include "toolchains/flags/link_list.hpp"
#include "toolchains/formats/elf.hpp"
#include "toolchains/formats/portable.hpp"
#include "toolchains/gnu/link.hpp"
#include "toolchains/gnu/prefix.hpp"
#include "toolchains/msvc/msvc.hpp"
#include "toolchains/nvidia/device_code.hpp"
#include "toolchains/nvidia/nvcc_flags.hpp"
#include "toolchains/nvidia/nvrtc.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild::fuzz {
namespace {

std::string as_file(std::string_view bytes, const std::string& path) {
    remove_tree(path);
    write_file(path, bytes);
    return path;
}

/// Goes on after an Error, so that one refusal does not hide the parsers that follow.
template <class Work> void allowing_errors(const Work& work) {
    try {
        work();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
    }
}

void toml(std::string_view bytes, const std::string& /*scratch*/) {
    // What kbuild writes, it must be able to read.
    const std::string written = parse_document(bytes, "input", "", true).str();
    allowing_errors([&] { parse_document("key = " + written, "written", ""); });
}

void settings(std::string_view bytes, const std::string& scratch) {
    const std::string path = as_file(bytes, scratch + "/module.toml");
    const ReadVariable unset = [](const std::string&) { return std::string(); };
    const auto use_profile = [&](const Options& options) {
        const Registry registry(options);
        const Profile profile(options, Variables(Environment{}), registry);
        static_cast<void>(profile.settings(unset));
        static_cast<void>(profile.try_expand(std::string(bytes), unset));
        shared_settings(profile, unset);
    };
    allowing_errors([&] { use_profile({.profile = path}); });
    allowing_errors([&] { use_profile({.profile = "linux", .settings = {std::string(bytes)}}); });
    allowing_errors([&] { read_module(path, bundled_dialects(), [] { return "linux"; }); });
    allowing_errors([&] { parse_library(bytes, "input", "", bundled_dialects()); });
    allowing_errors([&] { parse_size({.text = std::string(bytes)}); });
    allowing_errors([&] { parse_gpu_targets({std::string(bytes)}, {}); });
    static_cast<void>(LibraryName::parse(std::string(bytes), {}).admits("1.2.3"));
}

void ini(std::string_view bytes, const std::string& scratch) { read_ini(as_file(bytes, scratch + "/input.cfg")); }

void dependencies(std::string_view bytes, const std::string& /*scratch*/) {
    parse_make_dependencies(bytes);
    parse_nvcc_dependencies(bytes);
    parse_macros(bytes);
    Report report;
    take_search_lists(bytes, report);
}

void diagnostics(std::string_view bytes, const std::string& /*scratch*/) {
    const std::string text(bytes);
    for (Diagnostic& diagnostic : parse_diagnostics(text)) {
        diagnostic.location.text = text;
        allowing_errors([&] { throw Error(Fault::failure, diagnostic.message, "", diagnostic.location); });
    }
    first_complaint(text);
    help_for_flags(text);
    const Output output{.status = 1, .out = text, .err = text, .files = {{"list", text}}};
    const Step step{.command = {.argv = {"cl", "/c", "m.cpp"}}};
    Report report;
    read_gnu_link({}, output, report);
    read_msvc_compile({}, step, output);
    read_msvc_link({}, step, output);
}

void flags(std::string_view bytes, const std::string& /*scratch*/) {
    const Strings words = split_words(bytes).value_or(Strings{});
    for (const Option& option : split_options(words)) {
        link_item(option);
        linker_response_file(option);
    }
    allowing_errors([&] { first_unknown_flag({{"gnu", words}, {"msvc", words}, {"nvcc", words}}, {}); });
    without_fast_math(words);
    const PlacePath same = [](const std::string& path) { return path; };
    for (const auto& compiler : {make_gcc(), make_msvc()}) {
        const Tool tool{.compiler = compiler.get()};
        EnvironmentFlags environment;
        allowing_errors([&] { read_compile_flags(tool, words, {same, same}); });
        allowing_errors([&] { read_link_flags(tool, words, {same, same}, environment); });
    }
    Usage usage = sort_flags(words, true);
    merge_flags(usage, sort_flags(words, false));
    merge_flags(usage, {.flags = {{"gnu", words}}, .link_flags = {{"gnu", words}}});
    linked_libraries(usage);
    gnu_library_flags(usage, {.os = "linux"});
    spell_for_nvcc(usage, {.os = "linux"});
}

void elf(std::string_view bytes, const std::string& /*scratch*/) {
    may_need_cxx_library(bytes);
    producer_of(bytes);
    missing_versions(bytes, "libc.so.6", bytes);
}

void portable_executable(std::string_view bytes, const std::string& /*scratch*/) {
    pe::arch_of(bytes);
    pe::module_definition("input.dll", pe::exports_of(bytes));
    pe::plain_definitions_of(bytes);
    pe::dlls_behind(bytes);
    pe::needs_of(bytes);
}

void ptx(std::string_view bytes, const std::string& /*scratch*/) {
    parse_ptx_kernels(bytes, instantiate_kernels({"scale<float>", "scale<int>"}));
}

void bundle(std::string_view bytes, const std::string& scratch) {
    const std::string path = scratch + "/input.kbundle";
    allowing_errors([&] { read_bundle(as_file(bytes, path)); });
    // With a right checksum, the reader gets past the first line.
    const std::string body(bytes.substr(bytes.find('\n') + 1));
    unpacked(read_bundle(as_file("kbuild-bundle 1 " + digest_of(body).hex() + "\n" + body, path)));
}

void source(std::string_view bytes, const std::string& /*scratch*/) {
    leading_lines(bytes, TextRole::source);
    leading_lines(bytes, TextRole::header);
    Mentions mentions;
    add_mentions(bytes, mentions);
    spliced(bytes);
}

void prefix(std::string_view bytes, const std::string& /*scratch*/) {
    Report report;
    read_prefix_survey(bytes, {}, report);
    read_prefix_survey(bytes, {"/own/./", true, true, true, true}, report);
}

void survey(std::string_view bytes, const std::string& scratch) {
    nvrtc::survey(as_file(bytes, scratch + "/input.cu"), {scratch}, {});
}

} // namespace

const std::map<std::string, Parser>& targets() {
    static const std::map<std::string, Parser> all{
        {"bundle", bundle},
        {"dependencies", dependencies},
        {"diagnostics", diagnostics},
        {"elf", elf},
        {"flags", flags},
        {"ini", ini},
        {"pe", portable_executable},
        {"prefix", prefix},
        {"ptx", ptx},
        {"settings", settings},
        {"source", source},
        {"survey", survey},
        {"toml", toml},
    };
    return all;
}

} // namespace kbuild::fuzz
