#include "build/prefix.hpp"

#include "build/source_text.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// A prefix ends at a header that more of the module's own than this lead to.
constexpr std::size_t most_passed_through = 32;

std::string include_line(const std::string& name, bool quoted) {
    if (quoted) {
        return "#include " + in_quotes(name);
    }
    return "#include <" + name + ">";
}

class PrefixReader {
public:
    PrefixReader(const Unit& unit, const Plan& plan, const std::string& cache, Observer& observer)
        : source_(unit.source), plan_(plan), cache_(cache), traits_(plan.tools.at(unit.language).compiler->traits()),
          observer_(observer), takes_more_than_includes_(traits_.rereads_prefix && !plan.settings.debug) {
        const std::string text = source_.content ? *source_.content : observer.text(source_.name).value_or("");
        directives_ = leading_lines(text, TextRole::source).directives;
    }

    /// Gives the source's includes as they stand.
    Prefix with_own_headers() {
        // A header beside the source is named by an absolute path, which debug information would show.
        const std::string& root = observer_.world().root;
        const bool can_name_by_path = traits_.precompiles_by_path && !plan_.settings.debug &&
                                      root.find_first_of("\"=\\") == std::string::npos &&
                                      is_plain(source_.name.substr(0, 1), "./");
        start();
        for (const Directive& directive : directives_) {
            if (!directive.include) {
                if (!add_definition(directive)) {
                    break;
                }
                continue;
            }
            const Include& include = *directive.include;
            const std::string beside = file_beside(folder_of_source(), include);
            if (beside.empty()) {
                prefix_.has_own_headers = prefix_.has_own_headers || !file_in_own_folders(include).empty();
                add_line(include_line(include.name, include.quoted));
            } else if (can_name_by_path) {
                prefix_.has_own_headers = true;
                prefix_.names_own_headers = true;
                add_line(include_line(path_in(own_header_prefix(root), beside), true));
            } else {
                break;
            }
        }
        return prefix_;
    }

    /// Gives the includes of libraries that come before any of the module's own code, even from within its headers.
    Prefix of_libraries() {
        start();
        add_libraries(directives_, folder_of_source());
        return prefix_;
    }

private:
    void start() {
        prefix_ = {};
        definitions_.clear();
    }

    [[nodiscard]] std::optional<std::string> folder_of_source() const {
        if (source_.content) {
            return std::nullopt;
        }
        return parent_of(source_.name);
    }

    std::string file_beside(const std::optional<std::string>& folder, const Include& include) {
        if (!folder || !include.quoted || !observer_.is_file(path_in(*folder, include.name))) {
            return "";
        }
        return path_in(*folder, include.name);
    }

    std::string file_in_own_folders(const Include& include) {
        for (const std::string& folder : plan_.settings.usage.include_dirs) {
            const std::string path = folder == "." ? include.name : path_in(folder, include.name);
            if ((!is_absolute(folder) || below(cache_, folder)) && observer_.is_file(path)) {
                return path;
            }
        }
        return "";
    }

    bool add_definition(const Directive& directive) {
        definitions_ += directive.definition + "\n";
        return takes_more_than_includes_;
    }

    void add_line(const std::string& line) { prefix_.lines.push_back(std::exchange(definitions_, "") + line); }

    /// Returns false if the prefix has ended.
    bool add_libraries(const std::vector<Directive>& directives, const std::optional<std::string>& folder) {
        return std::ranges::all_of(directives, [&](const Directive& directive) {
            if (!directive.include) {
                return add_definition(directive);
            }
            const Include& include = *directive.include;
            std::string own = file_beside(folder, include);
            if (own.empty()) {
                own = file_in_own_folders(include);
            }
            if (!own.empty()) {
                return pass_through(own);
            }
            add_line(include_line(include.name, include.quoted));
            return true;
        });
    }

    bool pass_through(const std::string& header) {
        if (!takes_more_than_includes_ || has(prefix_.passed_through, header) ||
            prefix_.passed_through.size() == most_passed_through) {
            return false;
        }
        const LeadingLines leading = leading_lines(observer_.text(header).value_or(""), TextRole::header);
        if (has(prefix_.unused_names, leading.guard) || (leading.directives.empty() && !leading.are_all)) {
            return false;
        }
        prefix_.passed_through.push_back(header);
        append_new(prefix_.unused_names, {"__INCLUDE_LEVEL__"});
        if (!leading.guard.empty()) {
            prefix_.unused_names.push_back(leading.guard);
        }
        return add_libraries(leading.directives, parent_of(header)) && leading.are_all;
    }

    const Source& source_;
    const Plan& plan_;
    const std::string& cache_;
    const Traits& traits_;
    Observer& observer_;
    /// Only a compiler that reads the prefix again can use a header whose text is not just the source's start.
    const bool takes_more_than_includes_;
    std::vector<Directive> directives_;

    Prefix prefix_;
    std::string definitions_; ///< Those that wait for the next include.
};

} // namespace

Prefix Prefix::first(std::size_t count) const {
    Prefix shorter = *this;
    shorter.lines.resize(count);
    return shorter;
}

bool Prefix::includes_any(const Strings& names) const {
    const std::string text = join(lines, "\n");
    return std::ranges::any_of(names, [&](const std::string& name) {
        return contains(text, "<" + name + ">") || contains(text, in_quotes(name)) || contains(text, "/" + name + "\"");
    });
}

std::vector<Prefix> prefixes_of(const Unit& unit, const Plan& plan, const std::string& cache, Observer& observer) {
    PrefixReader reader(unit, plan, cache, observer);
    std::vector<Prefix> prefixes;
    if (Prefix own = reader.with_own_headers(); own.has_own_headers) {
        prefixes.push_back(std::move(own));
    }
    if (Prefix shared = reader.of_libraries(); !shared.lines.empty()) {
        prefixes.push_back(std::move(shared));
    }
    return prefixes;
}

} // namespace kbuild
