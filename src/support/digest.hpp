// 128-bit XXH3 digests.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace kbuild {

struct Digest {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    [[nodiscard]] std::string hex() const;
    auto operator<=>(const Digest&) const = default;
    template <class Archive> void serialize(Archive& archive) { archive(high, low); }
};

Digest digest_of(std::string_view bytes);

/// Digests bytes that come in pieces.
class Hasher {
public:
    Hasher();
    Hasher(const Hasher&) = delete;
    Hasher& operator=(const Hasher&) = delete;
    ~Hasher();

    void add(std::string_view bytes);
    [[nodiscard]] Digest digest() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Names what was asked of the cache, as a Digest names what came out.
struct ActionId {
    Digest digest{};

    [[nodiscard]] std::string hex() const { return digest.hex(); }
};

/// Digests a list of fields. Each carries its length, so moving a boundary changes the result.
class Key {
public:
    explicit Key(std::string_view kind) { add(kind); }

    Key& add(std::string_view field);
    Key& add(const Digest& digest) { return add(digest.hex()); }
    Key& add(const ActionId& id) { return add(id.digest); }
    [[nodiscard]] Digest digest() const { return digest_of(bytes_); }
    [[nodiscard]] ActionId id() const { return {digest()}; }

private:
    std::string bytes_;
};

} // namespace kbuild
