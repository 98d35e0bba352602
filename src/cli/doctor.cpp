#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

const char* badge_of(Finding::State state) {
    if (state == Finding::State::failed) {
        return "[FAIL]";
    }
    if (state == Finding::State::works) {
        return "[ok]";
    }
    return "[--]";
}

void add_finding_rows(const Finding& finding, bool verbose, Table& table) {
    table.push_back({badge_of(finding.state), finding.kind, finding.name, headline(finding.summary)});
    const bool in_full = verbose || finding.state == Finding::State::failed;
    if (in_full) {
        for (const std::string& detail : finding.details) {
            table.push_back({"", "", "", "  " + detail});
        }
    }
    // Something that is simply not installed needs no advice unless it is asked for.
    if (!finding.help.empty() && (in_full || !finding.is_not_installed)) {
        table.push_back({"", "", "", "  help: " + finding.help});
    }
}

int run_doctor(Invocation& invocation) {
    const std::vector<Finding> findings = examine(invocation.session(), invocation.operands());
    Table table;
    for (const Finding& finding : findings) {
        add_finding_rows(finding, invocation.has("verbose"), table);
    }
    const auto failures = std::ranges::count(findings, Finding::State::failed, &Finding::state);
    std::string conclusion = "All that is asked for works.";
    if (failures > 0) {
        conclusion = std::to_string(failures) + " of the components asked for failed.";
    }
    invocation.print_result(aligned(table) + "\n" + conclusion + "\n", to_json(findings));
    return failures == 0 ? 0 : 1;
}

} // namespace

Verb doctor_verb() {
    return {.name = "doctor",
            .operands = "[LIBRARY|gpu...]",
            .summary = "Checks compilers, libraries, driver, devices and cache by using them.\n"
                       "It fails only for what the profile or the command line demands.",
            .options = {},
            .run = run_doctor};
}

} // namespace kbuild::cli
