// Authenticated encryption under a shared secret, by libsodium.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kbuild {

class Seal {
public:
    explicit Seal(std::string_view secret);

    /// A name for `text` that only a holder of the secret can compute.
    [[nodiscard]] std::string name(std::string_view text) const;
    /// The result opens only under the same secret and the same `label`.
    [[nodiscard]] std::string close(std::string_view bytes, std::string_view label) const;
    [[nodiscard]] std::optional<std::string> open(std::string_view sealed, std::string_view label) const;

private:
    std::string naming_key_;
    std::string sealing_key_;
};

} // namespace kbuild
