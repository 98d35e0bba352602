#include "toolchains/nvidia/nvrtc_libraries.hpp"

#include "platform/files.hpp"

namespace kbuild::nvrtc {
namespace {

/// Host headers such as <iostream> add these to the macros that nvcc gives every source.
constexpr std::string_view macros_of_host_headers = "errno EDOM ERANGE EINVAL ENOMEM WEOF LC_* PRI* SCN* ATOMIC_*";

bool has_definition_of(std::string_view text, const std::string& name) {
    const std::string start = "define " + name;
    for (auto rest = text_after(text, start); rest; rest = text_after(*rest, start)) {
        if (rest->empty() || !is_word_letter(rest->front())) {
            return true;
        }
    }
    return false;
}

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

bool HeaderLibraries::is_withheld_macro(const std::string& name) {
    for (const std::string& path : withheld_headers_) {
        if (!withheld_texts_.contains(path)) {
            withheld_texts_[path] = try_read(path).value_or("");
        }
        if (has_definition_of(withheld_texts_[path], name) || is_listed(name, macros_of_host_headers)) {
            return true;
        }
    }
    return false;
}

void HeaderLibraries::pass_on_choice(Tokens definition) {
    if (std::ranges::any_of(definition, [&](const std::string& word) { return is_chosen_macro(word); })) {
        add_chosen_macro(definition.front());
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
