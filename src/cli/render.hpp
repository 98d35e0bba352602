// Results as tables, for people.
#pragma once

#include <kbuild/verify.hpp>

namespace kbuild::cli {

using Table = std::vector<std::vector<std::string>>;

/// Pads each column but the last.
std::string aligned(const Table& table);
/// Gives `text`, or `otherwise` if it is empty.
std::string or_else(const std::string& text, const char* otherwise);
/// Tables show an empty cell as a dash.
std::string or_dash(const std::string& cell);
/// Gives the first line that is not empty, for a place that has room for only one.
std::string headline(const std::string& text);
/// Keeps that many significant digits, but writes a number in the thousands in full.
std::string rounded(double value, int digits);
std::string duration(double seconds);
std::string size_text(std::uint64_t bytes);
const char* name_of(Status status);
const char* name_of(Finding::State state);

} // namespace kbuild::cli
