// The parts of a request, each with a digest. Together they are the request's identity.
#pragma once

#include "model/request.hpp"
#include "model/spec_fields.hpp"
#include "platform/files.hpp"
#include "support/job_pool.hpp"

namespace kbuild {

struct RequestField {
    FieldType type = FieldType::source;
    std::string name{}; ///< Of the source, the header or the macro.

    auto operator<=>(const RequestField&) const = default;
    template <class Archive> void serialize(Archive& archive) { archive(type, name); }
};

/// The digests are in hexadecimal. Bundles store them, so a request must keep its fields from release to release.
using RequestFields = std::map<RequestField, std::string>;

using DigestFile = std::function<Digest(const std::string& path, const Stamp&)>;
/// Reads the request's sources. Throws if one is missing.
RequestFields fields_of(const Request& request, const DigestFile& digest_file, const JobPool& jobs);

/// Words the differences for users, as in "axpy.cpp changed".
Strings differences(const RequestFields& before, const RequestFields& after);

} // namespace kbuild
