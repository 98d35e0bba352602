#include "cli/result_reader.hpp"

#include <nlohmann/json.hpp>

#include <sstream>

namespace kbuild::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Reads a number as a double first, since the file may hold one that fits no integer.
long long whole_number(const Json& row, const char* key, double least) {
    constexpr double most = 1LL << 40;
    return static_cast<long long>(std::clamp(row.value(key, least), least, most));
}

/// A status that this release does not know must not count as a pass.
Status status_named(const std::string& name) {
    for (const Status status : {Status::passed, Status::skipped, Status::compiled}) {
        if (name == name_of(status)) {
            return status;
        }
    }
    return Status::failed;
}

NodeResult read_row(const Json& row, const std::string& name) {
    const auto text = [&](const char* key) { return row.value(key, std::string()); };
    NodeResult result{.rank = {row.value("host", name), whole_number(row, "rank", -1), whole_number(row, "ranks", -1)},
                      .verdict = {.module = text("module"),
                                  .device = text("device"),
                                  .device_name = text("device_name"),
                                  .compiler = text("compiler"),
                                  .status = status_named(text("status")),
                                  .reason = row.value("reason", text("message")),
                                  .failed_case = text("case"),
                                  .cases = static_cast<std::size_t>(whole_number(row, "cases", 0)),
                                  .seconds = row.value("seconds", 0.0)},
                      .gpu = text("gpu"),
                      .driver = text("driver"),
                      .repeat = text("repeat"),
                      .compiled = row.value("compiled", false)};
    if (row.contains("share_of_limit")) {
        result.verdict.status = Status::passed;
        result.timed_case = text("case");
    }
    return result;
}

void read_document(const Json& document, const std::string& name, std::vector<NodeResult>& results) {
    const auto read_list = [&](const char* key) {
        for (const Json& row : document.at(key).get_ref<const Json::array_t&>()) {
            results.push_back(read_row(row, name));
        }
    };
    if (document.contains("error")) {
        results.push_back(read_row(document.at("error"), name));
        return;
    }
    read_list("results");
    if (document.contains("omitted")) {
        read_list("omitted");
    }
}

} // namespace

std::string_view shallow_part(std::string_view text) {
    constexpr int deepest = 64;
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"') {
            in_string = !in_string;
        } else if (in_string && letter == '\\') {
            ++at;
        } else if (!in_string && (letter == '[' || letter == '{')) {
            ++depth;
        } else if (!in_string && depth > 0 && (letter == ']' || letter == '}')) {
            --depth;
        }
        if (depth > deepest) {
            return text.substr(0, at);
        }
    }
    return text;
}

bool read_results(const std::string& text, const std::string& name, std::vector<NodeResult>& results) {
    std::istringstream stream{std::string(shallow_part(text))};
    const std::size_t before = results.size();
    try {
        while (!(stream >> std::ws).eof()) {
            Json document;
            stream >> document;
            read_document(document, name, results);
        }
    } catch (const Json::exception&) {
        return false;
    }
    return results.size() > before;
}

} // namespace kbuild::cli
