// Values to bytes and back, for cache records and for messages to and from the worker.
// The layout is that of cereal's binary archives. Those work on streams, which cost a warm load a tenth of its time.
#pragma once

#include <cereal/cereal.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include <string_view>

namespace kbuild {

class ByteWriter : public cereal::OutputArchive<ByteWriter, cereal::AllowEmptyClassElision> {
public:
    ByteWriter() : OutputArchive(this) {}
    void copy(const void* value, std::size_t size) { bytes.append(static_cast<const char*>(value), size); }

    std::string bytes;
};

class ByteReader : public cereal::InputArchive<ByteReader, cereal::AllowEmptyClassElision> {
public:
    explicit ByteReader(std::string_view bytes) : InputArchive(this), rest_(bytes) {}
    void copy(void* value, std::size_t size) {
        if (size > rest_.size()) {
            throw cereal::Exception("the packed value is cut short");
        }
        rest_.remove_prefix(rest_.copy(static_cast<char*>(value), size));
    }

private:
    std::string_view rest_;
};

template <class Archive>
concept OwnArchive = std::is_same_v<Archive, ByteWriter> || std::is_same_v<Archive, ByteReader>;

// cereal reduces every value to these four kinds.
template <OwnArchive Archive, class Number>
    requires std::is_arithmetic_v<Number>
void serialize(Archive& archive, Number& number) {
    archive.copy(&number, sizeof number);
}
template <OwnArchive Archive, class Data> void serialize(Archive& archive, cereal::BinaryData<Data>& data) {
    archive.copy(data.data, static_cast<std::size_t>(data.size));
}
template <OwnArchive Archive, class Size> void serialize(Archive& archive, cereal::SizeTag<Size>& tag) {
    archive(tag.size);
}
template <OwnArchive Archive, class Value> void serialize(Archive& archive, cereal::NameValuePair<Value>& pair) {
    archive(pair.value);
}

template <class... Values> std::string to_bytes(const Values&... values) {
    ByteWriter writer;
    writer(values...);
    return std::move(writer.bytes);
}

/// `bytes` must have come from `to_bytes`, with the same types.
template <class... Values> void read_bytes_into(std::string_view bytes, Values&... values) {
    ByteReader{bytes}(values...);
}

template <class Value> Value from_bytes(std::string_view bytes) {
    Value value{};
    read_bytes_into(bytes, value);
    return value;
}

} // namespace kbuild

CEREAL_SETUP_ARCHIVE_TRAITS(kbuild::ByteReader, kbuild::ByteWriter)
