#include "support/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace kbuild {

std::string Digest::hex() const {
    // A module with thousands of sources spells several digests for each, and snprintf is slow.
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text(32, '0');
    for (std::size_t place = 0; place < 16; ++place) {
        const std::size_t shift = 60 - 4 * place;
        text[place] = digits[(high >> shift) & 15U];
        text[place + 16] = digits[(low >> shift) & 15U];
    }
    return text;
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
