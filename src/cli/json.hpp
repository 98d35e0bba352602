// Results as JSON, for programs. Each function returns one whole document.
#pragma once

#include "cli/fleet.hpp"

#include <kbuild/bundle.hpp>

namespace kbuild::cli {

std::string to_json(const ErrorDetails& error, const Rank* rank = nullptr);
std::string to_json(const std::vector<Artifact>& modules);
std::string to_json(const std::vector<Command>& commands);
/// Keeps the entries of `old_text` that are for other files. Gives nothing if that is not such a list, nor empty.
std::optional<std::string> merge_compile_commands(const std::string& old_text,
                                                  const std::vector<EditorCommand>& commands);
/// Under a launcher these take one line, so that the output of many ranks can share a file.
std::string to_json(const std::vector<NodeResult>& results);
std::string timings_to_json(const std::vector<NodeResult>& results);
std::string to_json(const std::vector<FleetNode>& nodes);
std::string to_json(const std::vector<Finding>& findings);
std::string to_json(const std::vector<Setting>& settings);
std::string to_json(const LibraryFlags& flags);
std::string to_json(const CacheUsage& usage);
std::string to_json(const std::string& bundle, const std::vector<BundledModule>& modules);
std::string fields_to_json(const std::map<std::string, std::string>& fields);

/// Gives the text with each byte that is not valid UTF-8 replaced.
std::string valid_utf8(const std::string& text);

} // namespace kbuild::cli
