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

    /// Nothing means an ordinary compile.
    std::optional<Precompiled> obtain(Observer& observer);
    /// Says whether a compile that used the header gave just what an ordinary one would.
    [[nodiscard]] bool is_like_ordinary(const StepRun& run, const Precompiled& header) const;
    [[nodiscard]] bool wants_note() const { return !lines_.empty() && !seen_; }
    /// After an ordinary compile that opened these files: remembers that its includes were seen.
    void note(const Strings& files, const Evidence& evidence) const;
    /// The header is of no use to this source. It is not tried again while its files stay the same.
    void give_up();

private:
    struct Line {
        Include include;
        std::string beside; ///< The file beside the source that it names, if there is one.
    };
    /// What a record of having seen the includes holds.
    struct Sighting {
        std::size_t lines = 0;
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

    const UnitCompiler& compiler_;
    std::vector<Line> lines_;
    ActionId id_;
    std::optional<CacheEntry> seen_;
    Strings changes_;
};

} // namespace kbuild
