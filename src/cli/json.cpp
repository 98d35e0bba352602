#include "cli/json.hpp"

#include "cli/result_reader.hpp"
#include "cli/terminal.hpp"

#include <nlohmann/json.hpp>

#include <set>

namespace kbuild::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Invalid UTF-8 is replaced, since a compiler's output may hold any bytes.
std::string dump(const Json& value, bool one_line = false) {
    constexpr int no_line_breaks = -1;
    const int indent = one_line ? no_line_breaks : 2;
    return value.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <class Item, class Convert>
std::string dump_list(const char* key, const std::vector<Item>& items, Convert convert) {
    Json list = Json::array();
    std::ranges::transform(items, std::back_inserter(list), convert);
    return dump({{key, list}});
}

const char* kind_name(Kind kind) { return kind == Kind::shared ? "shared" : "device"; }

bool uses_launcher(const std::vector<NodeResult>& results) {
    return !results.empty() && results.front().rank.index >= 0;
}

void add_rank(Json& fields, const Rank& rank) {
    fields["host"] = rank.host;
    if (rank.index >= 0) {
        fields["rank"] = rank.index;
        fields["ranks"] = rank.count;
    }
}

/// What rows of `verify` and of `bench` have in common.
Json row_of(const NodeResult& result) {
    const Verdict& one = result.verdict;
    Json fields{{"module", one.module}, {"device", one.device},    {"device_name", one.device_name},
                {"gpu", result.gpu},    {"driver", result.driver}, {"compiler", one.compiler}};
    add_rank(fields, result.rank);
    return fields;
}

Json verdict_of(const NodeResult& result) {
    const Verdict& one = result.verdict;
    Json fields = row_of(result);
    fields.update({{"status", name_of(one.status)},
                   {"reason", one.reason},
                   {"case", one.failed_case},
                   {"repeat", result.repeat},
                   {"cases", one.cases},
                   {"error", one.error},
                   {"seconds", one.seconds},
                   {"compiled", result.compiled}});
    return fields;
}

std::string source_of(const Json& compile_command) {
    return real_path(path_in(compile_command.value("directory", ""), compile_command.at("file").get<std::string>()));
}

} // namespace

std::string to_json(const ErrorDetails& error, const Rank* rank) {
    Json fields{{"message", error.message}, {"help", error.help}, {"notes", error.notes}, {"log", error.log}};
    if (const Location& where = error.location; !where.file.empty()) {
        fields["location"] = {
            {"file", where.file}, {"line", where.line}, {"column", where.column}, {"text", where.text}};
    }
    if (rank != nullptr) {
        add_rank(fields, *rank);
    }
    return dump({{"error", fields}}, rank != nullptr && rank->index >= 0);
}

std::string to_json(const std::vector<Artifact>& modules) {
    return dump_list("modules", modules, [](const Artifact& one) {
        Json steps = Json::array();
        for (const StepTime& step : one.steps) {
            steps.push_back(
                {{"action", step.action}, {"start", step.start}, {"seconds", step.seconds}, {"note", step.note}});
        }
        return Json{{"name", one.name},
                    {"artifact", one.path.string()},
                    {"cached", one.cached},
                    {"kind", kind_name(one.kind)},
                    {"compiler", one.compiler},
                    {"digest", one.digest},
                    {"reasons", one.reasons},
                    {"warnings", one.warnings},
                    {"steps", steps}};
    });
}

std::string to_json(const std::vector<Command>& commands) {
    return dump_list("commands", commands, [](const Command& one) {
        return Json{{"directory", one.folder}, {"arguments", one.argv}, {"environment", one.environment}};
    });
}

std::optional<std::string> merge_compile_commands(const std::string& old_text,
                                                  const std::vector<EditorCommand>& commands) {
    Json list = Json::array();
    std::set<std::string> sources;
    for (const auto& [file, command] : commands) {
        list.push_back({{"directory", command.folder}, {"file", file}, {"arguments", command.argv}});
        sources.insert(source_of(list.back()));
    }
    if (trim(old_text).empty()) {
        return dump(list);
    }
    try {
        for (const Json& entry : Json::parse(shallow_part(old_text)).get<Json::array_t>()) {
            if (!sources.contains(source_of(entry))) {
                list.push_back(entry);
            }
        }
    } catch (const Json::exception&) {
        return std::nullopt;
    }
    return dump(list);
}

std::string to_json(const std::vector<NodeResult>& results) {
    Json list = Json::array();
    std::ranges::transform(results, std::back_inserter(list), verdict_of);
    return dump({{"results", list}}, uses_launcher(results));
}

std::string timings_to_json(const std::vector<NodeResult>& results) {
    Json timed = Json::array();
    Json omitted = Json::array();
    for (const NodeResult& result : results) {
        for (const Timing& timing : result.verdict.timings) {
            timed.push_back(row_of(result));
            timed.back().update({{"case", timing.name},
                                 {"seconds", timing.seconds},
                                 {"share_of_limit", timing.limit_seconds / timing.seconds},
                                 {"bytes", timing.bytes},
                                 {"flops", timing.flops}});
        }
        if (result.verdict.status != Status::passed) {
            omitted.push_back(verdict_of(result));
        }
    }
    return dump({{"results", timed}, {"omitted", omitted}}, uses_launcher(results));
}

std::string to_json(const std::vector<FleetNode>& nodes) {
    return dump_list("nodes", nodes, [](const FleetNode& one) {
        Json failures = Json::array();
        std::ranges::transform(one.failures, std::back_inserter(failures), verdict_of);
        Json slowness; // It stays null if nothing compares.
        if (one.slowness > 0) {
            slowness = one.slowness;
        }
        return Json{{"host", one.host}, {"status", name_of(one.state)}, {"ranks", one.ranks},
                    {"gpus", one.gpus}, {"driver", one.driver},         {"compilers", one.compilers},
                    {"time", slowness}, {"findings", one.findings},     {"failures", failures}};
    });
}

std::string to_json(const std::vector<Finding>& findings) {
    return dump_list("components", findings, [](const Finding& one) {
        return Json{{"kind", one.kind},       {"name", one.name},       {"status", name_of(one.state)},
                    {"summary", one.summary}, {"details", one.details}, {"help", one.help}};
    });
}

std::string to_json(const std::vector<Setting>& settings) {
    return dump_list("settings", settings, [](const Setting& one) {
        return Json{{"key", one.key}, {"value", one.value}, {"origin", one.origin.str()}};
    });
}

std::string to_json(const LibraryFlags& flags) { return dump({{"cflags", flags.compile}, {"libs", flags.link}}); }

std::string to_json(const CacheUsage& usage) {
    return dump({{"folder", usage.folder.string()},
                 {"bytes", usage.bytes},
                 {"max_bytes", usage.max_bytes},
                 {"records", usage.records},
                 {"files", usage.files},
                 {"bundles", usage.bundles}});
}

std::string to_json(const std::string& bundle, const std::vector<BundledModule>& modules) {
    Json list = Json::array();
    for (const BundledModule& one : modules) {
        list.push_back({{"name", one.name},
                        {"kind", kind_name(one.kind)},
                        {"compiler", one.compiler},
                        {"cpu", one.cpu},
                        {"gpus", one.gpus},
                        {"bytes", one.bytes}});
    }
    return dump({{"bundle", bundle}, {"modules", list}});
}

std::string fields_to_json(const std::map<std::string, std::string>& fields) { return dump(fields); }

std::string valid_utf8(const std::string& text) { return Json::parse(dump(text)); }

} // namespace kbuild::cli
