#include "cli/backends.hpp"

#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

const std::vector<std::shared_ptr<const Backend>>& all_backends() {
    static const std::vector<std::shared_ptr<const Backend>> backends = bundled_backends();
    return backends;
}

std::string list_device_choices() {
    Strings choices;
    for (const auto& backend : all_backends()) {
        const std::string& name = backend->traits().name;
        choices.push_back(name);
        if (name != host_backend) {
            choices.push_back(name + ":N");
        }
    }
    return join(choices, "|");
}

std::string list_dialect_choices() {
    Strings choices;
    for (const auto& compiler : bundled_compilers()) {
        // Only a compiler of whole modules can spell a Library's flags.
        if (!compiler->traits().device_only) {
            append_new(choices, {compiler->traits().dialect});
        }
    }
    return join(choices, "|");
}

/// Gives "a, b and c" if the conjunction is "and".
std::string list_in_prose(Strings items, const std::string& conjunction) {
    std::string last = std::move(items.back());
    items.pop_back();
    if (items.empty()) {
        return last;
    }
    return join(items, ", ") + " " + conjunction + " " + last;
}

} // namespace

const LanguageTraits* language_of(const std::string& file) {
    for (const auto& backend : all_backends()) {
        for (const LanguageTraits& language : backend->traits().languages) {
            if (has(language.suffixes, suffix_of(file))) {
                return &language;
            }
        }
    }
    return nullptr;
}

const char* device_choices() {
    static const std::string choices = list_device_choices();
    return choices.c_str();
}

const char* dialect_choices() {
    static const std::string choices = list_dialect_choices();
    return choices.c_str();
}

std::string link_separator_of(const std::string& dialect) {
    for (const auto& compiler : bundled_compilers()) {
        if (compiler->traits().dialect == dialect) {
            return compiler->traits().link_separator;
        }
    }
    return "";
}

std::string kernel_kinds() {
    Strings kinds{"native"};
    for (const auto& backend : all_backends()) {
        if (backend->traits().name != host_backend) {
            kinds.push_back(backend->traits().title);
        }
    }
    return list_in_prose(kinds, "and");
}

std::string source_suffixes() {
    Strings suffixes;
    for (const auto& backend : all_backends()) {
        for (const LanguageTraits& language : backend->traits().languages) {
            suffixes.push_back(language.suffixes.front());
        }
    }
    return list_in_prose(suffixes, "or");
}

Strings setting_variables() {
    Strings names;
    for (const auto& backend : all_backends()) {
        for (const auto& [key, name] : backend->traits().setting_variables) {
            names.push_back(name);
        }
    }
    return names;
}

} // namespace kbuild::cli
