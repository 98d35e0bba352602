#include "cli/markup.hpp"

#include "cli/json.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

/// XML has no way to write most control characters, or bytes that are not UTF-8.
std::string escaped(const std::string& text) {
    std::string result;
    for (const char letter : valid_utf8(text)) {
        if (has(std::string_view("<>&\"'\n"), letter)) {
            result += "&#" + std::to_string(letter) + ";";
        } else if (static_cast<unsigned char>(letter) < ' ' && letter != '\t') {
            result += ' ';
        } else {
            result += letter;
        }
    }
    return result;
}

using Attributes = std::vector<std::pair<const char*, std::string>>;

std::string element(const std::string& name, const Attributes& attributes, const std::string& markup) {
    std::string text = "<" + name;
    for (const auto& [key, value] : attributes) {
        text += std::string(" ") + key + "=\"" + escaped(value) + "\"";
    }
    return text + ">" + markup + "</" + name + ">";
}

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>kbuild fleet report</title>
<style>
:root { color-scheme: light dark; --line: #8884; }
body { font: 14px/1.45 system-ui, sans-serif; margin: 2rem; }
h1 { font-size: 1.5rem; margin: 0; } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; } h3 { font-size: 1rem; margin: 1rem 0 .3rem; }
p { margin: .3rem 0 1rem; } .hint { opacity: .7; }
.failed { --state: #c62828; } .missing { --state: #6a3fb5; } .skipped { --state: #666; }
.differs { --state: #a85f00; } .passed { --state: #2e7d32; }
nav { display: flex; flex-wrap: wrap; gap: 3px; max-height: 9rem; overflow-y: auto; }
nav a { width: 16px; height: 16px; border-radius: 3px; background: var(--state); }
nav a.passed { opacity: .45; }
.rows { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .4rem .9rem .4rem 0; border-bottom: 1px solid var(--line); }
td:first-child { font-weight: 600; white-space: nowrap; } td:last-child { min-width: 18rem; }
td span { display: inline-block; white-space: nowrap; }
td b { color: #fff; background: var(--state); padding: .1rem .5rem; border-radius: 1rem; font-size: .85em; }
tr:target { background: #8882; }
pre { margin: 0; padding: .6rem .8rem; background: #8882; border-left: 3px solid #c62828; white-space: pre-wrap; overflow-wrap: anywhere; }
</style></head><body>
)";

std::string node_row(const FleetNode& node, const Strings& cells, const std::string& id) {
    constexpr std::size_t status_column = 1;
    const std::size_t findings_column = cells.size() - 1;
    std::string markup;
    for (std::size_t column = 0; column < findings_column; ++column) {
        const std::string text = escaped(cells[column]);
        if (column == status_column) {
            markup += element("td", {}, element("b", {}, text));
        } else {
            // A list may break after a comma, but a version stays with its name.
            markup += element("td", {}, element("span", {}, replace_all(text, ", ", ",</span> <span>")));
        }
    }
    Strings findings;
    std::ranges::transform(node.findings, std::back_inserter(findings), escaped);
    markup += element("td", {}, join(findings, "<br>"));
    return element("tr", {{"id", id}, {"class", name_of(node.state)}}, markup) + "\n";
}

/// A section with no content is left out, and so is a table with no rows.
std::string page_section(const char* title, const std::string& markup) {
    if (markup.empty()) {
        return "";
    }
    return element("h2", {}, title) + markup;
}

std::string node_table(const std::string& heading, const std::string& rows) {
    if (rows.empty()) {
        return "";
    }
    return element("div", {{"class", "rows"}}, element("table", {}, element("tr", {}, heading) + rows));
}

std::string junit_case(const NodeResult& result) {
    const Verdict& verdict = result.verdict;
    std::string name = verdict.device;
    if (!verdict.compiler.empty()) {
        name += " " + verdict.compiler;
    }
    const Attributes message{{"message", headline(verdict.reason)}};
    std::string content;
    if (verdict.status == Status::compiled) {
        name += " (compiled only)";
    } else if (verdict.status == Status::failed) {
        content = element("failure", message, escaped(details_of(result)));
    } else if (verdict.status == Status::skipped) {
        content = element("skipped", message, "");
    }
    const Attributes attributes{{"classname", or_else(verdict.module, "kbuild")},
                                {"name", or_else(name, "verify")},
                                {"time", std::to_string(verdict.seconds)}};
    return element("testcase", attributes, content);
}

} // namespace

std::string to_junit(const std::vector<NodeResult>& results) {
    std::string cases = "\n";
    std::map<Status, int> counts;
    for (const NodeResult& result : results) {
        ++counts[result.verdict.status];
        cases += junit_case(result) + "\n";
    }
    std::string host;
    if (!results.empty()) {
        host = results.front().rank.host;
    }
    const Attributes suite{{"name", "kbuild verify"},
                           {"hostname", host},
                           {"tests", std::to_string(results.size())},
                           {"failures", std::to_string(counts[Status::failed])},
                           {"errors", "0"},
                           {"skipped", std::to_string(counts[Status::skipped])}};
    return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" +
           element("testsuites", {}, element("testsuite", suite, cases)) + "\n";
}

std::string to_html(const std::vector<FleetNode>& nodes) {
    const Table table = table_of(nodes);
    std::string heading;
    for (const std::string& cell : table.front()) {
        heading += element("th", {}, cell);
    }
    std::string map;
    std::string troubled;
    std::string passed;
    std::string failures;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        const FleetNode& node = nodes[index];
        const std::string id = "n" + std::to_string(index);
        const char* state = name_of(node.state);
        map += element("a", {{"href", "#" + id}, {"class", state}, {"title", node.host + ": " + state}}, "");
        const std::string row = node_row(node, table[index + 1], id);
        if (node.state == FleetNode::State::passed) {
            passed += row;
        } else {
            troubled += row;
        }
        for (const NodeResult& failure : node.failures) {
            failures +=
                element("h3", {}, escaped(title_of(failure))) + element("pre", {}, escaped(details_of(failure))) + "\n";
        }
    }
    return page_head + element("h1", {}, "kbuild fleet report") + element("p", {}, summary_of(nodes)) +
           element("nav", {}, map) + page_section("Needs a look", node_table(heading, troubled)) +
           page_section("Failures", failures) + page_section("Passed", node_table(heading, passed)) +
           element("p", {{"class", "hint"}}, "Time is that of a node's slowest device, over the fleet's median.") +
           "</body></html>\n";
}

} // namespace kbuild::cli
