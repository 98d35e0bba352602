#include "support/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cinttypes>
#include <cstdio>

namespace kbuild {

std::string Digest::hex() const {
    std::array<char, 33> text{};
    std::snprintf(text.data(), text.size(), "%016" PRIx64 "%016" PRIx64, high, low);
    return text.data();
}

Digest digest_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.high64, hash.low64};
}

struct Hasher::State {
    XXH3_state_t xxh3;
};

// Parentheses after `State` would clear it, and resetting it sets all that matters.
Hasher::Hasher() : state_(new State) { XXH3_128bits_reset(&state_->xxh3); }

Hasher::~Hasher() = default;

void Hasher::add(std::string_view bytes) { XXH3_128bits_update(&state_->xxh3, bytes.data(), bytes.size()); }

Digest Hasher::digest() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
    return {hash.high64, hash.low64};
}

Key& Key::add(std::string_view field) {
    bytes_.append(std::to_string(field.size())).append(":").append(field);
    return *this;
}

} // namespace kbuild
