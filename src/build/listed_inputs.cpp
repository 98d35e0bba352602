#include "build/listed_inputs.hpp"

#include "build/source_text.hpp"

namespace kbuild {
namespace {

/// The names to look for, under the folder that each would be in.
using NamesByFolder = std::map<std::string, std::set<std::string>>;

void add_lookup(const std::string& path, NamesByFolder& lookups) { lookups[parent_of(path)].insert(name_of(path)); }

/// A dependency list leaves out the look-ups that failed. So every name that the text mentions, or by which a macro
/// could have reached a listed file, is taken to have been sought in every folder that the compiler searches.
void add_header_lookups(const Report& report, std::set<Include> headers, NamesByFolder& lookups) {
    Strings searched = report.search_dirs;
    append(searched, report.unordered_dirs);
    std::set<std::string> includers{""};
    for (const std::string& path : report.read) {
        includers.insert(parent_of(path));
        for (const std::string& folder : searched) {
            std::optional<std::string> name = path;
            if (folder != ".") {
                name = below(folder, path);
            }
            if (name && !headers.contains({*name, false})) {
                headers.insert({*name, true});
            }
        }
    }
    for (const Include& header : headers) {
        for (const std::string& folder : searched) {
            add_lookup(path_in(folder, header.name), lookups);
        }
        if (!header.quoted) {
            continue;
        }
        for (const std::string& folder : includers) {
            add_lookup(path_in(folder, header.name), lookups);
        }
    }
}

void record_absent_names(const NamesByFolder& lookups, InputRecorder& recorder, Observer& observer) {
    for (const auto& [spelling, names] : lookups) {
        const std::optional<std::string> folder = recorder.placed(spelling);
        if (!folder) {
            continue;
        }
        for (const std::string& present : observer.missing_in(*folder, {names.begin(), names.end()})) {
            recorder.existence(present);
        }
    }
}

} // namespace

ListedInputs record_listed_inputs(const Report& report, const StepSite& site, const std::string& macros,
                                  const Strings& keyed, Observer& observer) {
    ListedInputs listed;
    InputRecorder recorder(site, observer);
    const std::set<std::string> skipped(keyed.begin(), keyed.end());
    for (const std::string& name : std::set(report.read.begin(), report.read.end())) {
        if (const std::optional<std::string> path = recorder.placed(name); path && !skipped.contains(*path)) {
            recorder.content(*path);
            listed.files.push_back(*path);
        }
    }

    NamesByFolder lookups;
    for (const std::string& path : report.missed) {
        add_lookup(path, lookups);
    }
    Mentions mentions;
    if (!report.search_dirs.empty()) {
        add_mentions(macros, mentions);
        for (const std::string& path : report.read) {
            add_mentions(try_read(path_in(site.folder, path)).value_or(""), mentions);
        }
        add_header_lookups(report, mentions.headers, lookups);
    }
    record_absent_names(lookups, recorder, observer);

    if (report.read.empty()) {
        listed.doubt = "it did not say which files it read";
    } else if (mentions.computes_a_query) {
        listed.doubt = "the operand of a __has_include is computed";
    } else if (mentions.feeds_assembler) {
        listed.doubt = "the source has the assembler read a file";
    }
    return listed;
}

} // namespace kbuild
