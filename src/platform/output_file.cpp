#include "platform/output_file.hpp"

#include "platform/file_faults.hpp"
#include "platform/files.hpp"
#include "platform/stream.hpp"

#include <kbuild/error.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace kbuild {
namespace {

namespace fs = std::filesystem;

/// What shows the kind of a file that exists.
struct Sample {
    std::string head;   ///< Its first bytes.
    std::string dense;  ///< The same without white space.
    std::string suffix; ///< Of its name.
    bool is_module = false;

    /// A file that was cut short within `opening` counts too.
    [[nodiscard]] bool opens_with(std::string_view opening) const {
        return dense.starts_with(opening) || opening.starts_with(dense);
    }
};

bool is_bundle(const Sample& file) { return file.opens_with("kbuild-bundle") || file.suffix == ".kbundle"; }

/// Other programs write "results" and "error" too, so this looks for the keys that kbuild puts inside them.
bool is_results(const Sample& file) {
    if (file.dense.starts_with(R"({"error":{"message":)")) {
        return contains(file.dense, R"(","help":")") && contains(file.dense, R"(","notes":[)");
    }
    for (const std::string_view start : {R"({"results":[{"module":)", R"({"results":[],"omitted":[{"module":)"}) {
        if (file.dense.starts_with(start)) {
            return contains(file.dense, R"(","device":")") && contains(file.dense, R"(","device_name":")");
        }
    }
    return file.dense == R"({"results":[]})" || file.dense == R"({"results":[],"omitted":[]})";
}

bool is_junit(const Sample& file) { return file.opens_with("<") && contains(file.head, "<testsuite"); }
bool is_page(const Sample& file) { return file.opens_with("<") && contains(file.head, "<title>kbuild "); }
bool is_list(const Sample& file) { return file.opens_with("[{") || file.opens_with("[]"); }
bool is_export(const Sample& file) { return file.head.starts_with("# Written by `kbuild profile export`"); }

struct KindFacts {
    const char* name;
    bool (*recognises)(const Sample&);
};

KindFacts facts_of(OutputKind kind) {
    switch (kind) {
    case OutputKind::module:
        return {"a built module", [](const Sample& file) { return file.is_module; }};
    case OutputKind::bundle:
        return {"a bundle", is_bundle};
    case OutputKind::results:
        return {"a file of kbuild's results", is_results};
    case OutputKind::junit:
        return {"a JUnit report", is_junit};
    case OutputKind::page:
        return {"a page that kbuild wrote", is_page};
    case OutputKind::compile_commands:
        return {"a list of compile commands", is_list};
    case OutputKind::exported_profile:
        return {"an exported profile", is_export};
    case OutputKind::profile:
        break;
    }
    return {"a profile", nullptr};
}

/// A file with such a name is something that a person wrote, even while it is empty.
bool is_source_suffix(const std::string& suffix) {
    return has(std::array{".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc",
                          ".inl", ".toml"},
               suffix);
}

Error exists_already(const std::string& path) {
    return {Fault::usage, path + " exists already, and is left as it is",
            "name another file with -o, or print the profile with -o -"};
}

void create_file(const std::string& path, std::string_view bytes) {
    std::FILE* file = open_c_file(path, "wx");
    if (file == nullptr && errno == EEXIST) {
        throw exists_already(path);
    }
    const bool written = file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (file == nullptr || std::fclose(file) != 0 || !written) {
        fail_to("write", path);
    }
}

} // namespace

OutputFile::OutputFile(std::string path, OutputKind kind, const Strings& inputs, IsModule is_module)
    : path_(std::move(path)), kind_(kind), is_module_(is_module), is_stream_(!path_.empty() && is_stream(path_)) {
    spare(inputs);
    refuse_other_kind();
}

void OutputFile::spare(const Strings& inputs) const {
    const Stamp stamp = stamp_of(path_);
    if (!stamp.is_file()) {
        return;
    }
    for (const std::string& input : inputs) {
        std::error_code absent;
        if (stamp_of(input).inode == stamp.inode && fs::equivalent(input, path_, absent)) {
            throw Error(Fault::usage, "writing " + path_ + " would overwrite an input", "name another file");
        }
    }
}

void OutputFile::refuse_other_kind() const {
    const Stamp stamp = stamp_of(path_);
    if (is_stream_ || (!path_.empty() && !stamp.exists())) {
        return;
    }
    if (!stamp.is_file()) {
        throw Error(Fault::usage, in_quotes(path_) + " is not an ordinary file", "name the file to write");
    }
    const KindFacts facts = facts_of(kind_);
    if (facts.recognises == nullptr) {
        throw exists_already(path_);
    }
    constexpr std::size_t sample_bytes = 1U << 18U;
    const std::string head = read_start(path_, sample_bytes);
    const Sample sample{.head = head,
                        .dense = join(split(head, " \t\r\n"), ""),
                        .suffix = suffix_of(real_path(path_)),
                        .is_module = is_module_ != nullptr && is_module_(path_)};
    const bool is_unreadable = head.empty() && stamp.size > 0;
    if (is_source_suffix(sample.suffix) || is_unreadable || (!head.empty() && !facts.recognises(sample))) {
        throw Error(Fault::usage, "writing " + path_ + " would overwrite a file that is not " + facts.name,
                    "name another file, or remove that one first");
    }
}

std::string OutputFile::old_text() const {
    if (is_stream_) {
        return "";
    }
    return try_read(path_).value_or("");
}

void OutputFile::write(std::string_view bytes, bool executable) const {
    if (is_stream_) {
        write_stream(path_, bytes);
        return;
    }
    refuse_other_kind(); // A file may have appeared in the meantime.
    std::string whole = absolute_path(path_);
    // A module takes the place of a link, as a linker's output does, since the link may lead into the cache.
    if (kind_ != OutputKind::module) {
        whole = real_path(whole);
    }
    make_folders(parent_of(whole), true);
    if (kind_ == OutputKind::profile) {
        create_file(whole, bytes);
    } else {
        replace_file(whole, bytes, executable);
    }
}

} // namespace kbuild
