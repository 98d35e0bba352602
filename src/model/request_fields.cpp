#include "model/request_fields.hpp"

namespace kbuild {
namespace {

std::string describe_field(const RequestField& field) {
    switch (field.type) {
    case FieldType::source:
    case FieldType::labels:
        return field.name;
    case FieldType::header:
        return "the header " + field.name;
    case FieldType::macro:
        return "the macro " + field.name;
    case FieldType::source_list:
        return "the list of sources";
    case FieldType::include_dirs:
        return "the list of include folders";
    case FieldType::libraries:
        return "the list of libraries";
    case FieldType::flags:
        return "the list of flags";
    case FieldType::kernels:
        return "the list of kernels";
    case FieldType::standard:
        return "the language standard";
    case FieldType::code_generation:
        return "a code generation setting";
    }
    return field.name;
}

std::vector<Digest> digest_sources(const Request& request, const DigestFile& digest_file, const JobPool& jobs) {
    // Starting a thread, and learning how many may run, costs as much as reading a few dozen small files.
    constexpr std::size_t worth_threads = 64;
    const std::size_t count = request.units.size();
    std::vector<Digest> digests(count);
    for_each_index(count, count < worth_threads ? 1 : jobs.limit(), [&](std::size_t index) {
        const Source& source = request.units[index].source;
        if (source.content) {
            digests[index] = digest_of(*source.content);
            return;
        }
        const std::string path = path_in(request.root, source.name);
        const Stamp stamp = stamp_of(path);
        if (!stamp.is_file()) {
            request.validate();
        }
        digests[index] = digest_file(path, stamp);
    });
    return digests;
}

void add_sources(const Request& request, const std::vector<Digest>& contents, RequestFields& fields) {
    // Several sources in memory may have one name.
    std::map<std::string, Digest> by_name;
    Key order("sources");
    for (std::size_t index = 0; index < request.units.size(); ++index) {
        const std::string& name = request.units[index].source.name;
        Digest& content = by_name[name];
        content = Key("source").add(content).add(contents[index]).digest();
        order.add(name);
    }
    for (const auto& [name, content] : by_name) {
        fields.emplace_hint(fields.end(), RequestField{FieldType::source, name}, content.hex());
    }
    fields[{FieldType::source_list}] = order.digest().hex();
}

} // namespace

RequestFields fields_of(const Request& request, const DigestFile& digest_file, const JobPool& jobs) {
    RequestFields fields;
    each_field_group(request.spec, [&](FieldType type, const auto&... values) {
        // Paths count as the Request has them, relative to its root.
        if (type == FieldType::source) {
            add_sources(request, digest_sources(request, digest_file, jobs), fields);
        } else if (type == FieldType::include_dirs) {
            fields[{type}] = digest_of(to_bytes(request.include_dirs)).hex();
        } else if (type == FieldType::header) {
            for (const auto& [name, text] : request.headers) {
                fields[{type, name}] = digest_of(text).hex();
            }
        } else if (type == FieldType::macro) {
            for (const auto& [name, value] : request.spec.defines) {
                fields[{type, name}] = digest_of(value).hex();
            }
        } else if (type != FieldType::labels) {
            fields[{type}] = digest_of(to_bytes(values...)).hex();
        }
    });
    return fields;
}

Strings differences(const RequestFields& before, const RequestFields& after) {
    Strings changes;
    for (const auto& [field, digest] : after) {
        const auto old = before.find(field);
        if (old == before.end()) {
            changes.push_back(describe_field(field) + " is new");
        } else if (old->second != digest) {
            changes.push_back(describe_field(field) + " changed");
        }
    }
    for (const auto& [field, digest] : before) {
        if (!after.contains(field)) {
            changes.push_back(describe_field(field) + " was removed");
        }
    }
    return changes;
}

} // namespace kbuild
