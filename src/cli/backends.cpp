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

} // namespace kbuild::cli
