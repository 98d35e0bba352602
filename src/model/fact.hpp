// The things besides files that a cached result can depend on.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace kbuild {

/// A question about the world whose answer is text.
struct Fact {
    enum class Topic : std::uint8_t {
        variable,          ///< The environment variable that `subject` names.
        profile_table,     ///< All that the profile holds under the top-level key `subject`.
        modification_time, ///< Of the file `subject`.
        devices,           ///< The devices of the back end `subject` that the build is for, with their driver.
        processor,
        module_folder,
        working_folder,
        date,
        host_name,
        variable_names, ///< Which environment variables are set. It stands for a step that may have read any.
        observing,      ///< The setting `cache.observe`.
        registry,       ///< The Compilers, back ends and Libraries that the embedding program added.
    };

    Topic topic = Topic::variable;
    std::string subject{};

    auto operator<=>(const Fact&) const = default;
    template <class Archive> void serialize(Archive& archive) { archive(topic, subject); }
};

/// Words a fact for users, as in "the environment variable PATH".
std::string describe(const Fact& fact);

} // namespace kbuild
