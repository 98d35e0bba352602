// The bundle format. Unlike a record, a bundle must open in every later release: docs/bundles.md fixes its layout.
//
// Unpacked, it is a folder:
//
//   modules/REQUEST/NAME-ENTRY.json   one BundleEntry; NAME is a digest of the module's name, and ENTRY of this file
//   files/DIGEST.SUFFIX               what was built
#pragma once

#include "cache/local/store.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Names, each with a digest in hexadecimal.
using Digests = std::map<std::string, std::string>;

/// Names that a build searched for, each with the digests of the files that it found. Often it found none.
using Lookups = std::map<std::string, Strings>;

struct PackedFile {
    std::string path{};
    std::string digest{};
};

/// One copy of a Library, as far as it can be described without a compiler.
struct PackedCopy {
    std::string provider{};
    std::string version{};
    std::string flags{};                       ///< A digest.
    Strings folder_names{};                    ///< The last part of each of its include folders.
    Digests headers{};                         ///< By their names in an `#include`.
    std::map<std::string, PackedFile> files{}; ///< Its archives and shared libraries, by name without suffixes.
};

/// A Library that a module names, or that another needs.
struct PackedLibrary {
    std::string name{}; ///< With its bounds.
    bool optional = false;
    bool found = false;
    bool compared = false; ///< `copy` is the one that was used, and is no part of the toolkit.
    PackedCopy copy{};
    Strings rejected{}; ///< A digest for each copy that came first and did not work.
};

/// One built module, and all that decides where it may be used.
struct BundleEntry {
    std::string name{};
    Kind kind = Kind::shared;
    Digests request{}; ///< See stored_fields.hpp.

    std::string os{};
    std::string arch{};
    std::string cpu{};
    Strings cpu_features{};
    std::vector<GpuTarget> gpus{};
    std::string device_compiler{};         ///< The family of the device compiler.
    std::string device_compiler_version{}; ///< Its version.
    Digests settings{};                    ///< See stored_settings.hpp.

    Digests headers{};                       ///< The user's files, which must be there.
    Digests library_files{};                 ///< The Libraries' files, which may be missing but must not differ.
    std::map<std::string, bool> is_file{};   ///< It holds the paths whose type mattered, but not their content.
    std::map<std::string, Strings> absent{}; ///< Failed look-ups, by folder.

    std::string compiler{};
    std::string warnings{};
    std::vector<KernelEntry> kernels{};
    std::map<std::string, std::string> exclusive_symbols{};
    std::string file{}; ///< Its digest and its suffix.

    // A bundle from an earlier release lacks the rest.
    std::uint64_t file_size = 0;
    std::string compiler_family{}; ///< The host compiler's, if there was one.
    Strings compiler_include_dirs{"/usr/local/include", "/usr/include"};
    Strings compiler_lib_dirs{};
    Lookups lookups{};
    /// A short form of `absent`: for each name, how many of the module's first include folders lack it.
    std::map<std::string, std::size_t> absent_from_first{};
    std::vector<PackedLibrary> libraries{};

    [[nodiscard]] bool describes_libraries() const { return !compiler_family.empty(); }
};

struct Bundle {
    std::vector<BundleEntry> entries{};
    Tree files{};
    std::string checksum{}; ///< Filled in by `read_bundle`.
};

/// The same Bundle gives the same bytes.
std::string bundle_bytes(const Bundle& bundle);
/// Reads the checksum from the file's first line alone. Throws if that is not a bundle's.
std::string bundle_checksum(const std::string& path);
/// Throws unless all of it is sound.
Bundle read_bundle(const std::string& path);

/// Gives the files of the unpacked form.
Tree unpacked(Bundle bundle);
/// These give the paths of the entries in an unpacked bundle: those for one request, or all those of one name.
Strings entries_for(const std::string& folder, const Digests& request);
Strings entries_named(const std::string& folder, const std::string& name);
/// Gives nothing if the entry is damaged.
std::optional<BundleEntry> read_entry(const std::string& path);
/// Says where the file of the BundleEntry at `path` lies.
std::string file_of(const std::string& path, const BundleEntry& entry);

} // namespace kbuild
