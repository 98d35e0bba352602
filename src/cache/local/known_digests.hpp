// Digests of files, kept for as long as their stamps stay the same. They outlive a request.
#pragma once

#include "platform/files.hpp"
#include "support/digest.hpp"

#include <mutex>
#include <unordered_map>

namespace kbuild {

/// Every step reads a compiler's programs and libraries. So the digests of large files are also saved in the cache,
/// and a new process need not read those files again.
class KnownDigests {
public:
    /// `read_saved` gives what `save` last gave, and is called when a large file is first asked about.
    std::optional<Digest> find(const std::string& path, const Stamp& stamp,
                               const std::function<std::string()>& read_saved);
    void keep(const std::string& path, const Stamp& stamp, const Digest& digest);

    bool has_unsaved();
    /// Adds this process's digests of large files to those that are `saved` already.
    std::string save(const std::string& saved);

    /// Gives what is known of these files, as bytes that `unpack` takes in another process.
    std::string pack(const Strings& paths);
    void unpack(const std::string& packed);

private:
    struct Known {
        Stamp stamp;
        Digest digest;

        template <class Archive> void serialize(Archive& archive) { archive(stamp, digest); }
    };

    std::mutex mutex_;
    std::unordered_map<std::string, Known> by_path_;
    std::optional<std::vector<Known>> large_; ///< The newest come last.
    std::vector<Known> unsaved_;
};

} // namespace kbuild
