#include "toolchains/nvidia/nvrtc_libraries.hpp"

#include "platform/files.hpp"

namespace kbuild::nvrtc {
namespace {

/// Host headers such as <iostream> add these to the macros that nvcc gives every source.
constexpr std::string_view macros_of_host_headers = "errno EDOM ERANGE EINVAL ENOMEM WEOF LC_* PRI* SCN* ATOMIC_*";

} // namespace

HeaderLibraries::HeaderLibraries(const std::string& source, const Strings& include_dirs) : source_(real_path(source)) {
    std::ranges::transform(include_dirs, std::back_inserter(include_dirs_), real_path);
    std::erase(include_dirs_, "");
    std::ranges::sort(include_dirs_, std::greater{}, &std::string::size);
}

std::string HeaderLibraries::folder_of(const std::string& real_file) const {
    for (const std::string& include_dir : include_dirs_) {
        const std::optional<std::string> name = below(include_dir, real_file);
        if (!name) {
            continue;
        }
        std::string folder = path_in(include_dir, text_before(*name, "/"));
        if (!contains(*name, "/") || below(folder, source_)) {
            return "";
        }
        return folder;
    }
    return "";
}

void HeaderLibraries::add_chosen_macro(Tokens definition) {
    chosen_macros_.insert(definition.front());
    const auto is_number = [&](const std::string& word) {
        return is_digit(word.front()) || word == "true" || word == "false" || chosen_numbers_.contains(word);
    };
    const auto is_arithmetic = [&](const std::string& word) {
        return is_number(word) || !is_word_letter(word.front());
    };
    const Tokens value = definition.subspan(1);
    if (std::ranges::any_of(value, is_number) && std::ranges::all_of(value, is_arithmetic)) {
        chosen_numbers_.insert(definition.front());
    }
}

void HeaderLibraries::add_withheld_header(const std::string& path) {
    if (!withheld_headers_.insert(path).second) {
        return;
    }
    const std::string text = try_read(path).value_or("");
    for (auto rest = text_after(text, "define "); rest; rest = text_after(*rest, "define ")) {
        withheld_macros_.emplace(rest->begin(), std::ranges::find_if_not(*rest, is_word_letter));
    }
}

bool HeaderLibraries::is_withheld_macro(const std::string& name) const {
    return withheld_macros_.contains(name) || (!withheld_headers_.empty() && is_listed(name, macros_of_host_headers));
}

void HeaderLibraries::pass_on_choice(Tokens definition) {
    const auto differs = [&](const std::string& word) { return is_chosen_macro(word) || is_withheld_macro(word); };
    if (std::ranges::any_of(definition.subspan(1), differs)) {
        add_chosen_macro(definition);
    }
}

void HeaderLibraries::add_definition(Tokens definition, bool is_in_library) {
    if (!is_in_library) {
        definition = definition.first(1);
    }
    definitions_[definition.front()].emplace_back(definition.begin(), definition.end());
}

std::vector<Strings> HeaderLibraries::expansions_of(Tokens operand) const {
    // Both the operand and a definition start with the four tokens NAME ( word ).
    constexpr std::size_t head_size = 4;
    const auto found = definitions_.find(operand.front());
    if (found == definitions_.end() || operand.size() != head_size || operand[1] != "(") {
        return {};
    }
    std::vector<Strings> expansions;
    for (const Strings& definition : found->second) {
        if (token_at(definition, 1) != "(" || token_at(definition, head_size) != "<" || definition.back() != ">") {
            return {};
        }
        Strings expansion(definition.begin() + head_size, definition.end());
        std::ranges::replace(expansion, definition[2], operand[2]);
        if (std::ranges::any_of(expansion, [&](const std::string& word) { return definitions_.contains(word); })) {
            return {};
        }
        expansions.push_back(std::move(expansion));
    }
    return expansions;
}

} // namespace kbuild::nvrtc
