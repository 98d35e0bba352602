// Automatic precompiled headers. One is made of a source's first includes once they have been seen before, unchanged.
// It is kept with its own evidence, so the compiler's weaker validation is never relied on. It must never change the
// result, so it is surveyed before it is made, and a compile that used it is checked afterwards.
#pragma once

#include "build/source_text.hpp"
#include "build/unit.hpp"

namespace kbuild {

struct Precompiled {
    std::string path;
    Evidence evidence;
    bool holds_own_headers = false; ///< Some of its files are the module's, which it may know by other names.
};

class Precompiler {
public:
    explicit Precompiler(const UnitCompiler& compiler) : compiler_(compiler) {}

    /// Finds or makes the header. Gives nothing if the source should be compiled without one.
    std::optional<Precompiled> obtain(Observer& observer);
    /// Says whether a compile that used the header gave just what an ordinary one would.
    [[nodiscard]] bool is_like_ordinary(const StepRun& run, const Precompiled& header) const;
    [[nodiscard]] bool wants_note() const { return !lines_.empty() && !seen_record_; }
    /// Remembers that the includes were seen. It follows an ordinary compile, which opened `files`.
    void note(const Strings& files, const Evidence& evidence) const;
    /// The header is of no use to this source. It is not tried again while its files stay the same.
    void give_up();

private:
    struct Line {
        Include include;
        std::string beside; ///< The file beside the source that it names, if there is one.
    };
    /// The payload of the record which says that these includes were compiled before.
    struct SeenIncludes {
        std::size_t lines = 0; ///< How many of them to precompile. It is 0 after `give_up`.
        Time time = 0;
        template <class Archive> void serialize(Archive& archive) { archive(lines, time); }
    };

    void read_lines(Observer& observer);
    [[nodiscard]] Strings include_lines(std::size_t count) const;
    [[nodiscard]] MakeStep maker(Product product, const std::string& file) const;
    [[nodiscard]] std::string write_prefix(const std::string& text) const;
    /// Gives how many of the first `count` lines are both safe to precompile and worth it.
    std::size_t survey(std::size_t count, Observer& observer) const;
    std::size_t survey_initializers(std::size_t count, Observer& observer) const;
    CachedValue make(std::size_t count, Observer& observer) const;
    std::optional<CacheEntry> find_or_make(const SeenIncludes& seen) const;

    const UnitCompiler& compiler_;
    std::vector<Line> lines_;
    ActionId id_;
    std::optional<CacheEntry> seen_record_;
    Strings changes_;
};

} // namespace kbuild
