#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/markup.hpp"
#include "cli/result_reader.hpp"
#include "cli/terminal.hpp"

#include <array>
#include <cstdio>

namespace kbuild::cli {
namespace {

using State = FleetNode::State;

/// More than this, and the nodes that passed or failed alike would bury the rest.
constexpr std::size_t screenful = 20;

/// This is room for the results of some 100,000 ranks in one file.
constexpr std::size_t most_input_mebibytes = 256;

/// Reads a file, a pipe or standard input. It stops soon after a zero byte, since no text holds one.
std::string read_input(const std::string& path) {
    const auto close = [](std::FILE* file) { std::fclose(file); };
    std::unique_ptr<std::FILE, decltype(close)> opened(nullptr, close);
    std::FILE* file = stdin;
    if (path != "-") {
        opened.reset(std::fopen(path.c_str(), "rb"));
        file = opened.get();
    }
    if (file == nullptr) {
        throw Error(Fault::usage, "cannot read " + path, "check the path");
    }
    std::string text;
    std::array<char, 1 << 16> buffer{};
    while (std::feof(file) == 0) {
        const std::string_view piece(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
        if (std::ferror(file) != 0) {
            throw Error(Fault::usage, "cannot read " + path, "name a file or a pipe");
        }
        if (text.size() + piece.size() > most_input_mebibytes << 20U) {
            throw Error(Fault::usage, path + " holds more than " + std::to_string(most_input_mebibytes) + " MiB",
                        "check the path, or split the results among several files");
        }
        text += piece;
        if (has(piece, '\0')) {
            break;
        }
    }
    return text;
}

struct ResultFiles {
    Words to_read;
    Words damaged;
};

/// A pipe is read only if the user named it. One that merely lies in a folder may never get a writer.
ResultFiles files_of(const Words& operands) {
    ResultFiles files;
    for (const std::string& operand : operands) {
        if (!stamp_of(operand).is_folder()) {
            files.to_read.push_back(operand);
            continue;
        }
        for (const std::string& name : list_folder(operand)) {
            if (!name.ends_with(".json")) {
                continue;
            }
            const std::string path = path_in(operand, name);
            if (stamp_of(path).is_file()) {
                files.to_read.push_back(path);
            } else {
                files.damaged.push_back(path);
            }
        }
    }
    return files;
}

/// Gives the first word of each line, as in an MPI host file or the output of `scontrol show hostnames`.
Words hosts_in(const std::string& path) {
    const std::string text = read_input(path);
    Words hosts;
    for (const std::string& line : lines_of(text)) {
        const Words words = split(line.substr(0, line.find('#')), " \t\r:");
        if (!words.empty()) {
            hosts.push_back(words.front());
        }
    }
    if (hosts.empty() || has(text, '\0')) {
        throw Error(Fault::usage, path + " is not a list of hosts", "give --hosts a file with one name on each line");
    }
    return hosts;
}

std::string failures_text(const std::vector<FleetNode>& nodes, bool all) {
    std::string text;
    std::size_t failures = 0;
    for (const FleetNode& node : nodes) {
        for (const NodeResult& failure : node.failures) {
            ++failures;
            if (all || failures <= screenful) {
                text += "\n" + title_of(failure) + "\n  " + replace_all(details_of(failure), "\n", "\n  ") + "\n";
            }
        }
    }
    if (!all && failures > screenful) {
        text += "\n-v shows all " + std::to_string(failures) + " failures\n";
    }
    return text;
}

std::string fleet_text(std::vector<FleetNode> nodes, bool all) {
    const std::string summary = summary_of(nodes);
    std::size_t hidden = 0;
    if (!all && nodes.size() > screenful) {
        hidden = std::erase_if(nodes, [](const FleetNode& node) { return node.state == State::passed; });
    }
    std::string text;
    if (!nodes.empty()) {
        text = aligned(table_of(nodes));
    }
    if (hidden > 0) {
        text += "-v lists the " + std::to_string(hidden) + " that passed\n";
    }
    return text + failures_text(nodes, all) + "\n" + summary + "\n";
}

Error nothing_to_merge(const Words& damaged) {
    std::string problem = "there are no results to merge";
    if (!damaged.empty()) {
        problem = damaged.front() + " holds no results";
    }
    return {Fault::usage, problem,
            "name the files, or the folder, that `kbuild verify --json` or `kbuild verify -o` wrote"};
}

int run_report(Invocation& invocation) {
    ResultFiles files = files_of(invocation.operands());
    std::optional<OutputFile> page;
    if (invocation.has("html")) {
        Words inputs = files.to_read;
        append(inputs, invocation.all("hosts"));
        page.emplace(invocation.text("html"), OutputKind::page, inputs);
    }
    std::vector<NodeResult> results;
    for (const std::string& file : files.to_read) {
        if (!read_results(read_input(file), file, results)) {
            files.damaged.push_back(file);
        }
    }
    if (results.empty() && (!invocation.has("hosts") || invocation.operands().empty())) {
        throw nothing_to_merge(files.damaged);
    }
    // A rank that is killed as it writes leaves such a file, and the other nodes still need their report.
    for (const std::string& file : files.damaged) {
        results.push_back(
            {.rank = {.host = file},
             .verdict = {.status = Status::failed, .reason = "this file is cut short, or holds no results"}});
    }
    Words hosts;
    if (invocation.has("hosts")) {
        hosts = hosts_in(invocation.text("hosts"));
    }
    const std::vector<FleetNode> nodes = merge_results(results, hosts);
    if (page) {
        page->write(to_html(nodes));
    }
    if (invocation.json()) {
        invocation.print(to_json(nodes));
    } else {
        invocation.print(fleet_text(nodes, invocation.has("verbose")));
    }
    // The worst node comes first.
    if (nodes.empty() || nodes.front().state < State::differs) {
        return 1;
    }
    return 0;
}

} // namespace

Verb report_verb() {
    return {"report",
            "FILE...",
            "Merges the results of many machines into one table.\nIt reads the JSON of verify and bench, from files or "
            "folders, and fails if a node failed, is missing or ran nothing.",
            {{"html", "FILE", "also write the report as one page"},
             {"hosts", "FILE", "the hosts that must have answered, one on each line"}},
            run_report};
}

} // namespace kbuild::cli
