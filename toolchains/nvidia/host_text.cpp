#include "toolchains/nvidia/host_text.hpp"

#include "support/digest.hpp"
#include "toolchains/gnu/prefix.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace kbuild {
namespace {

constexpr std::size_t not_found = std::string_view::npos;
constexpr std::string_view shared_namespace = "_GLOBAL__N__kbuild_front";
constexpr std::string_view device_code_label = "kbuild_device_code:";
constexpr std::string_view data_line_start = "\".quad ";

/// Leaves out the kernels' bodies, and numbers the lines of a text both as they are and by their first appearance.
class HostTextDigester {
public:
    void add(std::string_view text) {
        while (!text.empty()) {
            see(take_line(text));
        }
    }

    [[nodiscard]] HostTextDigests digests() const { return {digest_of(exact_).hex(), digest_of(loose_).hex()}; }

private:
    using Ranks = std::unordered_map<long long, std::size_t>;

    void see(std::string_view line) {
        if (skipped_groups_ > 0 || line == "#if 0") {
            skip(line);
        } else if (const std::optional<LineMarker> marker = parse_line_marker(line)) {
            line_ = marker->line;
            if (!marker->file.empty()) {
                file_ = *marker;
            }
            return;
        } else if (line.starts_with("#pragma ")) {
            // No marker comes between a skipped body and a pragma after it, so its number means nothing.
            exact_.append(line).append("\n");
            loose_.append(line).append("\n");
        } else if (!line.empty()) {
            add_code(line);
        }
        ++line_;
    }

    void skip(std::string_view line) {
        if (line.starts_with("#if")) {
            ++skipped_groups_;
        } else if (line.starts_with("#endif")) {
            --skipped_groups_;
        }
    }

    void add_code(std::string_view line) {
        if (file_.file != last_file_.file || file_.flags != last_file_.flags) {
            last_file_ = file_;
            ranks_ = &ranks_by_file_[file_.file];
            exact_.append("# ").append(file_.file).append(file_.flags).append("\n");
            loose_.append("# ").append(file_.file).append(file_.flags).append("\n");
        }
        exact_.append(std::to_string(line_)).append(" ").append(line).append("\n");
        // Without optimisation, GCC writes other code for two statements on one line than for two on two.
        const std::size_t rank = ranks_->try_emplace(line_, ranks_->size()).first->second;
        loose_.append(std::to_string(rank)).append(" ").append(line).append("\n");
    }

    std::string exact_;
    std::string loose_;
    LineMarker file_;
    LineMarker last_file_;
    long long line_ = 1;
    int skipped_groups_ = 0;
    std::map<std::string_view, Ranks> ranks_by_file_;
    Ranks* ranks_ = &ranks_by_file_[""];
};

/// The stub's parameters have names such as `__T318`, whose numbers count what the device code used before.
std::string with_temporaries_renumbered(std::string_view stub) {
    constexpr std::string_view start = "__T";
    std::map<std::string_view, std::size_t> numbers;
    std::string result;
    while (!stub.empty()) {
        const auto* const end = std::ranges::find_if_not(stub, is_word_letter);
        const std::string_view word = stub.substr(0, std::max<std::size_t>(end - stub.begin(), 1));
        stub.remove_prefix(word.size());
        if (word.starts_with(start) && std::ranges::all_of(word.substr(start.size()), is_digit)) {
            result.append(start).append(std::to_string(numbers.try_emplace(word, numbers.size()).first->second));
        } else {
            result.append(word);
        }
    }
    return result;
}

/// Gives the files that are worth precompiling: those that the source's first includes bring, before any of the user's.
std::set<std::string_view> files_of_front(std::string_view preprocessed, const std::string& folder) {
    const std::size_t size = preprocessed.size();
    std::vector<std::string_view> files;
    std::vector<std::size_t> bytes_after_include;
    std::vector<std::size_t> files_after_include;
    std::set<std::string_view> own_files;
    std::string_view file;
    while (!preprocessed.empty()) {
        const std::string_view line = take_line(preprocessed);
        const std::optional<LineMarker> marker = parse_line_marker(line);
        if (!marker) {
            if (own_files.contains(file) && !trim(line).empty()) {
                break;
            }
            continue;
        }
        const bool comes_from_library = !own_files.contains(file);
        file = marker->file;
        const bool is_in_folder = !is_absolute(file) || (folder != "/" && below(folder, file));
        if (own_files.empty() || (is_in_folder && !marker->is_system_header() && !file.starts_with('<'))) {
            own_files.insert(file);
        }
        if (!own_files.contains(file)) {
            files.push_back(file);
        } else if (comes_from_library) {
            bytes_after_include.push_back(size - preprocessed.size());
            files_after_include.push_back(files.size());
        }
    }
    const std::size_t includes = count_worth_sharing(bytes_after_include);
    if (includes == 0) {
        return {};
    }
    files.resize(files_after_include[includes - 1]);
    return {files.begin(), files.end()};
}

/// Gives the length of the text that comes from those files. The first marker names the source, and does not count.
std::size_t length_of_front(std::string_view text, const std::set<std::string_view>& files) {
    const std::size_t size = text.size();
    take_line(text);
    while (!text.empty()) {
        const std::size_t length = size - text.size();
        const std::optional<LineMarker> marker = parse_line_marker(take_line(text));
        if (marker && !marker->file.empty() && !files.contains(marker->file)) {
            return length;
        }
    }
    return 0;
}

/// Gives the front's unnamed namespaces a name that is the same for all sources, unless the rest adds to one of them.
void share_unnamed_namespaces(SplitHostText& split) {
    constexpr std::string_view macro = "_NV_ANON_NAMESPACE";
    const std::string name = line_after(split.rest.main, "#define " + std::string(macro) + " ").value_or("");
    if (name.empty() || !contains(split.front, name)) {
        return;
    }
    // Each time that one is opened, a directive gives its whole name.
    std::set<std::string> parents;
    constexpr std::string_view directive = "using namespace ";
    for (auto rest = text_after(split.front, directive); rest; rest = text_after(*rest, directive)) {
        const std::string_view used = text_before(*rest, ";");
        if (used.ends_with(name)) {
            parents.emplace(used.substr(0, used.size() - name.size()));
        }
    }
    for (const std::string& parent : parents) {
        if (parent == "::" || contains(split.rest.main, "using namespace " + parent + name)) {
            return;
        }
    }
    for (const std::string& parent : parents) {
        const std::string shared = parent + std::string(shared_namespace);
        split.rest.main = replace_all(std::move(split.rest.main), parent + name, shared);
        split.rest.stub = replace_all(std::move(split.rest.stub), parent + std::string(macro), shared);
    }
    split.front = replace_all(std::move(split.front), name, shared_namespace);
    split.unnamed_namespace = name;
}

} // namespace

HostTextDigests digests_of(const HostText& text) {
    const std::string stub = with_temporaries_renumbered(text.stub);
    HostTextDigester digester;
    digester.add(text.main);
    digester.add(stub);
    HostTextDigests digests = digester.digests();
    if (contains(text.main, "__builtin_LINE") || contains(text.main, "__builtin_source_location")) {
        digests.loose.clear();
    }
    return digests;
}

SplitHostText split_host_text(const HostText& text, std::string_view preprocessed, const std::string& folder) {
    const std::size_t length = length_of_front(text.main, files_of_front(preprocessed, folder));
    if (length == 0) {
        return {};
    }
    std::string_view front = std::string_view(text.main).substr(0, length);
    const std::string first_marker(take_line(front));
    SplitHostText split{.front = "#ifndef KBUILD_FRONT\n#define KBUILD_FRONT\n# 1 \"<nvcc>\"\n" + std::string(front) +
                                 "#endif\n",
                        .rest = {first_marker + "\n" + text.main.substr(length), text.stub}};
    share_unnamed_namespaces(split);
    return split;
}

std::optional<std::string> restore_unnamed_namespace(std::string assembly, const std::string& name) {
    if (name.empty()) {
        return assembly;
    }
    // The symbol of a type's name shows that the name is also there as data, which may be written in pieces.
    for (std::string_view text = assembly; !text.empty();) {
        const std::string_view line = take_line(text);
        if (contains(line, shared_namespace) && (contains(line, "_ZTS") || contains(line, ".string") ||
                                                 contains(line, ".ascii") || contains(line, ".asciz"))) {
            return std::nullopt;
        }
    }
    const auto mangled = [](std::string_view word) { return std::to_string(word.size()).append(word); };
    return replace_all(std::move(assembly), mangled(shared_namespace), mangled(name));
}

std::string without_device_code(std::string_view embedding) {
    std::string text;
    bool has_label = false;
    while (!embedding.empty()) {
        const std::string_view line = take_line(embedding);
        if (line.starts_with(data_line_start)) {
            if (!std::exchange(has_label, true)) {
                text.append("\"").append(device_code_label).append("\\n\"\n");
            }
        } else if (line.starts_with("extern const unsigned long long fatbinData[")) {
            text.append(text_before(line, "[")).append("[];\n");
        } else {
            text.append(line).append("\n");
        }
    }
    return text;
}

std::optional<std::string> with_device_code(std::string_view assembly, std::string_view embedding) {
    const std::string label = "\n" + std::string(device_code_label) + "\n";
    const std::size_t place = assembly.find(label);
    if (place == not_found || assembly.rfind(label) != place) {
        return std::nullopt;
    }
    std::string text(assembly.substr(0, place + 1));
    while (!embedding.empty()) {
        if (const std::string_view line = take_line(embedding); line.starts_with(data_line_start)) {
            text.append(text_before(line.substr(1), "\\n")).append("\n");
        }
    }
    return text.append(assembly.substr(place + label.size()));
}

} // namespace kbuild
