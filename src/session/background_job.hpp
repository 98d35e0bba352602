// What the worker is sent, to do a job in the background: see build/background.hpp.
#pragma once

#include "session/state.hpp"
#include "support/serial.hpp"

namespace kbuild {

struct BackgroundJob {
    // For the worker's own Session.
    std::string profile{};
    Strings settings{};
    Vocabulary vocabulary{};

    std::string ticket{};
    bool is_shared = false; ///< Other users may write to the cache.
    std::string order{};    ///< A packed HeaderOrder.

    template <class Archive> void serialize(Archive& archive) {
        archive(profile, settings, vocabulary, ticket, is_shared, order);
    }
};

} // namespace kbuild
