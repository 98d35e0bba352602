// The Compilers, back ends, languages and dialects that a Session knows: the bundled ones, and those of its Options.
#pragma once

#include <kbuild/backend.hpp>

#include <functional>
#include <mutex>

namespace kbuild {

/// One device of a back end, or all of them.
struct DeviceName {
    const Backend* backend = nullptr;
    std::optional<int> index{};
};

/// The names that files and settings may use, as far as they depend on what is registered.
struct Vocabulary {
    Strings dialects{};  ///< The names under which raw flags may be given.
    Strings languages{}; ///< Each NAME has a setting `compiler.NAME`.
    Strings toolkits{};  ///< Each NAME has `compiler.NAME_root`, `compiler.NAME_host` and `search.NAME_roots`.

    template <class Archive> void serialize(Archive& archive) { archive(dialects, languages, toolkits); }
};

class Registry {
public:
    /// `options` must outlast it. Throws if two back ends claim the same name, language or file suffix.
    /// A worker has its parent's settings but not its Compilers, so it is given the parent's `vocabulary`.
    explicit Registry(const Options& options, Vocabulary vocabulary = {});

    /// Those of the embedding program come first.
    [[nodiscard]] std::vector<const Compiler*> compilers() const;
    [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
    [[nodiscard]] const Strings& dialects() const { return vocabulary_.dialects; }
    /// The TOML text of the Libraries that the embedding program declared, by name.
    [[nodiscard]] const std::map<std::string, std::string>& libraries() const { return options_.libraries; }
    /// Gives the digest of a file's content.
    using DigestFile = std::function<std::string(const std::string& path)>;
    /// Changes whenever what the embedding program added does, the code of its Compilers and back ends included.
    [[nodiscard]] std::string fingerprint(const DigestFile& digest) const;
    /// Says whether the embedding program added this Compiler.
    [[nodiscard]] bool is_added(const Compiler& compiler) const;

    /// The host's back end comes first.
    [[nodiscard]] const std::vector<std::shared_ptr<const Backend>>& backends() const { return backends_; }
    [[nodiscard]] const Backend& host() const { return *backends_.front(); }
    /// Gives all but the host's.
    [[nodiscard]] std::vector<const Backend*> device_backends() const;
    /// Gives the one that settings such as `target.gpus` speak of.
    [[nodiscard]] const Backend& gpu_backend() const;
    /// Throws if there is none of that name.
    [[nodiscard]] const Backend& backend(const std::string& name) const;
    /// Reads a name such as "cpu", "NAME" or "NAME:1". Throws at `where` if it is no back end's.
    [[nodiscard]] DeviceName parse_device(const std::string& text, const Location& where = {}) const;

    [[nodiscard]] const LanguageTraits& traits_of(Language language) const;
    [[nodiscard]] const Backend& backend_of(Language language) const;
    /// Tells a source's language by its suffix. It gives null for a name that is not a source's.
    [[nodiscard]] const LanguageTraits* language_of(const std::string& file) const;
    /// Lists the usual suffixes of all languages, or of the devices' alone, for a message.
    [[nodiscard]] std::string list_suffixes(Kind kind) const;

private:
    struct LanguageRow {
        const LanguageTraits* traits;
        const Backend* backend;
    };

    void add(std::shared_ptr<const Backend> backend);
    [[nodiscard]] const LanguageRow& row_of(Language language) const;

    const Options& options_;
    std::vector<std::shared_ptr<const Backend>> backends_;
    std::vector<LanguageRow> languages_;
    Vocabulary vocabulary_;
    /// These are found once, since the files may be replaced while their code still runs.
    mutable Strings added_code_;
    mutable std::once_flag added_code_once_;
};

inline bool is_host(const Backend& backend) { return backend.traits().name == host_backend; }
/// Says whether the back end's compilers come from a toolkit that must be found.
inline bool has_toolkit(const Backend& backend) { return !is_host(backend) && backend.traits().program.empty(); }
/// Gives the one language of a device's back end.
inline const LanguageTraits& device_language(const Backend& backend) { return backend.traits().languages.front(); }

/// Gives the dialects of `bundled_compilers` without making those compilers, which a warm load must not pay for.
Strings bundled_dialects();

} // namespace kbuild
