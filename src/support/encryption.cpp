#include "support/encryption.hpp"

#include <kbuild/error.hpp>

#include <sodium.h>

namespace kbuild {
namespace {

constexpr std::size_t nonce_size = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t overhead = nonce_size + crypto_aead_xchacha20poly1305_ietf_ABYTES;

const unsigned char* in(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

std::string hash(std::string_view text, std::string_view key, std::size_t size) {
    std::string result(size, '\0');
    crypto_generichash(out(result), size, in(text), text.size(), in(key), key.size());
    return result;
}

} // namespace

Seal::Seal(std::string_view secret) {
    if (sodium_init() < 0) {
        throw Error(Fault::failure, "libsodium cannot start");
    }
    const std::string keys = hash(secret, "", 64);
    naming_key_ = keys.substr(0, 32);
    sealing_key_ = keys.substr(32);
}

std::string Seal::name(std::string_view text) const {
    const std::string bytes = hash(text, naming_key_, 16);
    std::string digits(2 * bytes.size() + 1, '\0');
    return sodium_bin2hex(digits.data(), digits.size(), in(bytes), bytes.size());
}

std::string Seal::close(std::string_view bytes, std::string_view label) const {
    std::string sealed(bytes.size() + overhead, '\0');
    randombytes_buf(sealed.data(), nonce_size);
    crypto_aead_xchacha20poly1305_ietf_encrypt(out(sealed) + nonce_size, nullptr, in(bytes), bytes.size(), in(label),
                                               label.size(), nullptr, in(sealed), in(sealing_key_));
    return sealed;
}

std::optional<std::string> Seal::open(std::string_view sealed, std::string_view label) const {
    std::string bytes(sealed.size() - std::min(sealed.size(), overhead), '\0');
    const bool genuine = sealed.size() >= overhead &&
                         crypto_aead_xchacha20poly1305_ietf_decrypt(
                             out(bytes), nullptr, nullptr, in(sealed) + nonce_size, sealed.size() - nonce_size,
                             in(label), label.size(), in(sealed), in(sealing_key_)) == 0;
    if (!genuine) {
        return std::nullopt;
    }
    return bytes;
}

} // namespace kbuild
