#include "cache/bundle/format.hpp"

#include <nlohmann/json.hpp>

namespace kbuild {

using Json = nlohmann::json;

// clang-format off
NLOHMANN_JSON_SERIALIZE_ENUM(Kind, {{Kind::shared, "shared"}, {Kind::device, "device"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Argument::Type, {{Argument::Type::other, "other"}, {Argument::Type::integer, "integer"},
                                             {Argument::Type::real, "real"}, {Argument::Type::pointer, "pointer"},
                                             {Argument::Type::buffer, "buffer"},
                                             {Argument::Type::local_memory, "local_memory"},
                                             {Argument::Type::image, "image"},
                                             {Argument::Type::sampler, "sampler"}})
// clang-format on
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuTarget, arch, cubin, ptx)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelParameter, size, type, pointee, pointee_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelEntry, symbol, alias, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackedFile, path, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackedCopy, provider, version, flags, folder_names, headers, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackedLibrary, name, optional, found, compared, copy, rejected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BundleEntry, name, kind, request, os, arch, cpu, cpu_features, gpus, device_compiler,
                                   device_compiler_version, settings, headers, library_files, is_file, absent, compiler,
                                   warnings, kernels, exclusive_symbols, file, file_size, compiler_family,
                                   compiler_include_dirs, compiler_lib_dirs, lookups, absent_from_first, libraries)

namespace {

constexpr std::string_view magic = "kbuild-bundle ";
constexpr std::string_view format = "1";
constexpr std::uint64_t most_bytes = std::uint64_t{8} << 30U;
constexpr std::size_t digest_size = 32;
/// The first line, which holds the magic, the format and the checksum, is shorter than this.
constexpr std::size_t first_line_limit = 64;
constexpr std::size_t suffix_limit = 16;
constexpr int nesting_limit = 16;
/// An error cuts a file's name to this width.
constexpr std::size_t shown_name_width = 80;
/// A longer file is checked in pieces before it is read into memory.
constexpr std::uint64_t large_file = 1U << 20U;
constexpr std::size_t longest_list = std::size_t{256} << 20U;

/// A path that is not UTF-8 comes back as another path, and so as a miss.
std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

[[noreturn]] void refuse(const std::string& path, const std::string& why) {
    throw Error(Fault::failure, "the bundle " + path + " is damaged: " + why,
                "copy it again, as binary, or pack it again");
}

bool is_digest(std::string_view text) {
    return text.size() == digest_size && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// A file's name is the only text from a bundle that becomes part of a path that is written.
bool is_file_name(const std::string& name) {
    const std::string suffix = suffix_of(name);
    return suffix.size() > 1 && suffix.size() < suffix_limit && is_plain(suffix.substr(1), "") &&
           is_digest(name.substr(0, name.size() - suffix.size()));
}

/// The format gives these two fields the names of the first back end, whichever built the module.
constexpr std::pair<const char*, const char*> stored_names[] = {{"device_compiler", "cuda_compiler"},
                                                                {"device_compiler_version", "cuda_version"}};

void rename_key(Json& object, const char* from, const char* to) {
    Json value = object.at(from);
    object.erase(from);
    object[to] = std::move(value);
}

Json json_of(const BundleEntry& entry) {
    Json json = entry;
    for (const auto& [field, stored] : stored_names) {
        rename_key(json, field, stored);
    }
    return json;
}

BundleEntry entry_from(Json json) {
    for (const auto& [field, stored] : stored_names) {
        rename_key(json, stored, field);
    }
    // A bundle from an earlier release lacks these keys.
    const Json defaults = BundleEntry{};
    for (const char* key : {"file_size", "compiler_family", "compiler_include_dirs", "compiler_lib_dirs", "lookups",
                            "absent_from_first", "libraries"}) {
        json.emplace(key, defaults.at(key));
    }
    return json.get<BundleEntry>();
}

Json parse_list(const std::string& path, std::string_view line) {
    return Json::parse(line, [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        if (depth >= nesting_limit) {
            refuse(path, "its list of modules is nested too deeply");
        }
        return true;
    });
}

/// Gives the first two lines, each with its newline.
std::string read_heading(const std::string& path) {
    for (std::size_t size = large_file; size <= longest_list; size *= 4) {
        std::string start = read_start(path, size);
        if (const std::size_t end = start.find('\n', start.find('\n') + 1); end != std::string::npos) {
            start.resize(end + 1);
            return start;
        }
        if (start.size() < size || start.find('\0') != std::string::npos) {
            break;
        }
    }
    refuse(path, "its list of modules has no end");
}

/// Refuses a damaged bundle without holding it in memory, and one of the wrong length without reading it.
void check_in_pieces(const std::string& path, std::uint64_t size, const std::string& checksum) {
    const std::string heading = read_heading(path);
    const std::size_t list = heading.find('\n') + 1;
    const Json manifest = parse_list(path, std::string_view(heading).substr(list));
    std::uint64_t expected = heading.size();
    for (const Json& file_size : manifest.at("files")) {
        expected += file_size.get<std::uint64_t>();
    }
    if (size != expected) {
        refuse(path, "it has " + std::to_string(size) + " bytes, and should have " + std::to_string(expected));
    }
    if (digest_of_file(path, list).hex() != checksum) {
        refuse(path, "its checksum does not match");
    }
}

std::string request_folder(const Digests& request) {
    Key key("request");
    for (const auto& [name, digest] : request) {
        key.add(dump(name)).add(digest);
    }
    return "modules/" + key.digest().hex();
}

std::string name_prefix(const std::string& name) { return digest_of(dump(name)).hex() + "-"; }

Strings paths_in(const std::string& folder) {
    Strings paths = list_folder(folder);
    std::ranges::transform(paths, paths.begin(), [&](const std::string& name) { return path_in(folder, name); });
    return paths;
}

} // namespace

std::string bundle_bytes(const Bundle& bundle) {
    std::map<std::string, std::uint64_t> sizes;
    std::uint64_t total = 0;
    for (const auto& [name, bytes] : bundle.files) {
        sizes[name] = bytes.size();
        total += bytes.size();
    }
    Json modules = Json::array();
    for (const BundleEntry& entry : bundle.entries) {
        modules.push_back(json_of(entry));
    }
    std::string body = dump({{"files", sizes}, {"modules", modules}}) + "\n";
    if (total + body.size() + first_line_limit > most_bytes) {
        throw Error(Fault::usage, "the bundle would be over 8 GB", "pack the modules into several");
    }
    if (body.size() + first_line_limit > longest_list) {
        throw Error(Fault::usage, "the bundle's list of modules would be over 256 MB", "pack the modules into several");
    }
    for (const auto& [name, bytes] : bundle.files) {
        body += bytes;
    }
    return body.insert(0, std::string(magic).append(format) + " " + digest_of(body).hex() + "\n");
}

std::string bundle_checksum(const std::string& path) {
    const Stamp stamp = stamp_of(path);
    if (!stamp.is_file()) {
        throw Error(Fault::usage, "the bundle " + path + (stamp.exists() ? " is not a file" : " does not exist"),
                    "name a file that `kbuild cache pack` wrote");
    }
    const std::string start = stamp.size < first_line_limit ? read_file(path) : read_start(path, first_line_limit);
    if (!start.starts_with(magic) || stamp.size > most_bytes) {
        const bool is_unreadable = start.empty() && stamp.size > 0;
        throw Error(Fault::failure, path + (is_unreadable ? " cannot be read" : " is not a kbuild bundle"),
                    "name a file that `kbuild cache pack` wrote; if it was compressed, expand it first");
    }
    const Strings words = split(start.substr(0, start.find('\n')), " ");
    if (words.size() > 1 && words[1] != format && std::ranges::all_of(words[1], is_digit)) {
        throw Error(Fault::failure,
                    "the bundle " + path + " has format " + words[1] + ", and this kbuild reads format " +
                        std::string(format),
                    "use a later kbuild here, or pack it with this one");
    }
    if (words.size() != 3 || words[1] != format || !is_digest(words[2])) {
        if (contains(start, "\r\n")) {
            refuse(path, "its line endings were changed");
        }
        refuse(path, "its first line is not whole");
    }
    return words[2];
}

Bundle read_bundle(const std::string& path) try {
    Bundle bundle{.checksum = bundle_checksum(path)};
    if (const std::uint64_t size = stamp_of(path).size; size > large_file) {
        check_in_pieces(path, size, bundle.checksum);
    }
    const std::string bytes = read_file(path);
    std::string_view rest = std::string_view(bytes).substr(bytes.find('\n') + 1);
    if (digest_of(rest).hex() != bundle.checksum) {
        refuse(path, "its checksum does not match");
    }
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const Json manifest = parse_list(path, line);
    for (const auto& [name, size] : manifest.at("files").get<std::map<std::string, std::uint64_t>>()) {
        if (!is_file_name(name)) {
            throw Error(Fault::failure,
                        "the bundle " + path + " names the file " + shorten(dump(name), shown_name_width) +
                            ", which could lead outside the cache",
                        "kbuild writes no such bundle: do not trust its source");
        }
        if (size > rest.size() || !name.starts_with(digest_of(rest.substr(0, size)).hex())) {
            refuse(path, "the file " + name + " is not what its name says");
        }
        bundle.files[name] = rest.substr(0, size);
        rest.remove_prefix(size);
    }
    for (const Json& module : manifest.at("modules")) {
        BundleEntry& entry = bundle.entries.emplace_back(entry_from(module));
        if (!bundle.files.contains(entry.file)) {
            refuse(path, "it lacks the file " + shorten(dump(entry.file), shown_name_width));
        }
        entry.file_size = bundle.files.at(entry.file).size();
    }
    if (!rest.empty()) {
        refuse(path, "it goes on past its last file");
    }
    if (bundle.entries.empty()) {
        refuse(path, "it holds no module");
    }
    return bundle;
} catch (const Json::exception&) {
    refuse(path, "its list of modules cannot be read");
}

Tree unpacked(Bundle bundle) {
    Tree tree;
    for (auto& [name, bytes] : bundle.files) {
        tree["files/" + name] = std::move(bytes);
    }
    for (const BundleEntry& entry : bundle.entries) {
        const std::string text = dump(json_of(entry));
        tree[path_in(request_folder(entry.request), name_prefix(entry.name) + digest_of(text).hex() + ".json")] = text;
    }
    return tree;
}

Strings entries_for(const std::string& folder, const Digests& request) {
    return paths_in(path_in(folder, request_folder(request)));
}

Strings entries_named(const std::string& folder, const std::string& name) {
    Strings paths;
    for (const std::string& request : paths_in(folder + "/modules")) {
        append(paths, paths_in(request));
    }
    const std::string prefix = name_prefix(name);
    std::erase_if(paths, [&](const std::string& path) { return !name_of(path).starts_with(prefix); });
    return paths;
}

std::optional<BundleEntry> read_entry(const std::string& path) try {
    if (stamp_of(path).size > longest_list || !path.ends_with(digest_of_file(path).hex() + ".json")) {
        return std::nullopt;
    }
    return entry_from(Json::parse(read_file(path)));
} catch (const Json::exception&) {
    return std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

std::string file_of(const std::string& path, const BundleEntry& entry) {
    return parent_of(parent_of(parent_of(path))) + "/files/" + name_of(entry.file);
}

} // namespace kbuild
