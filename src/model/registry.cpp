#include "model/registry.hpp"

#include "platform/dynamic_library.hpp"
#include "platform/files.hpp"
#include "support/serial.hpp"
#include "support/text.hpp"

namespace kbuild {
namespace {

std::string list_with_or(Strings words) {
    if (words.size() < 2) {
        return join(words, "");
    }
    const std::string last = words.back();
    words.pop_back();
    return join(words, ", ") + " or " + last;
}

bool is_device_number(std::string_view text) {
    constexpr std::size_t most_digits = 6;
    return !text.empty() && text.size() <= most_digits && std::ranges::all_of(text, is_digit);
}

[[noreturn]] void refuse_backend(const BackendTraits& traits, const std::string& why, const std::string& help) {
    throw Error(Fault::usage, "the back end " + in_quotes(traits.name) + " cannot be added: " + why, help);
}

/// Identifies the program or library that implements a Compiler or a Backend. The first virtual function of either is
/// its destructor, which every class has of its own. `typeid` would fail for a class that was built without RTTI.
std::string digest_of_class(const void* object, const Registry::DigestFile& digest) {
    const void* const* functions = *static_cast<const void* const* const*>(object);
    const std::string file = loaded_file_of(functions[0]);
    if (file.empty()) {
        return random_name();
    }
    return digest(file);
}

} // namespace

Registry::Registry(const Options& options, Vocabulary vocabulary)
    : options_(options), vocabulary_(std::move(vocabulary)) {
    append_new(vocabulary_.dialects, bundled_dialects());
    for (std::shared_ptr<const Backend>& backend : bundled_backends()) {
        add(std::move(backend));
    }
    for (const std::shared_ptr<const Backend>& backend : options.backends) {
        const BackendTraits& traits = backend->traits();
        if (traits.name.empty() || !is_plain(traits.name, "")) {
            refuse_backend(traits, "its name is not a plain word", "use only letters, digits and _");
        }
        if (traits.languages.size() != 1 || traits.languages.front().suffixes.empty()) {
            refuse_backend(traits, "it must have one language, with a file suffix", "fill in BackendTraits::languages");
        }
        if (traits.owns_gpu_settings) {
            refuse_backend(traits, "another owns the GPU settings", "leave BackendTraits::owns_gpu_settings false");
        }
        add(backend);
    }
    for (const std::shared_ptr<const Compiler>& compiler : options.compilers) {
        append_new(vocabulary_.dialects, {compiler->traits().dialect});
    }
    std::erase(vocabulary_.dialects, "");
}

void Registry::add(std::shared_ptr<const Backend> backend) {
    const BackendTraits& traits = backend->traits();
    for (const LanguageRow& known : languages_) {
        const std::string& owner = known.backend->traits().name;
        const LanguageTraits& added = traits.languages.front();
        if (owner == traits.name) {
            refuse_backend(traits, "another has that name", "give it a name of its own");
        }
        if (added.language == known.traits->language || added.name == known.traits->name) {
            refuse_backend(traits, "its language has the number or the name of one of " + owner + "'s",
                           "give it a name of its own, and a number from 100 up");
        }
        for (const std::string& suffix : added.suffixes) {
            if (has(known.traits->suffixes, suffix)) {
                refuse_backend(traits, suffix + " files are " + owner + "'s", "give its language another suffix");
            }
        }
    }
    for (const LanguageTraits& language : traits.languages) {
        languages_.push_back({&language, backend.get()});
        if (traits.program != worker_program) {
            append_new(vocabulary_.languages, {language.name});
        }
    }
    if (has_toolkit(*backend)) {
        append_new(vocabulary_.toolkits, {traits.name});
    }
    backends_.push_back(std::move(backend));
}

std::vector<const Compiler*> Registry::compilers() const {
    std::vector<const Compiler*> all;
    for (const auto* list : {&options_.compilers, &bundled_compilers()}) {
        for (const std::shared_ptr<const Compiler>& compiler : *list) {
            all.push_back(compiler.get());
        }
    }
    return all;
}

bool Registry::is_added(const Compiler& compiler) const {
    return std::ranges::any_of(options_.compilers, [&](const auto& added) { return added.get() == &compiler; });
}

std::string Registry::fingerprint(const DigestFile& digest) const {
    std::call_once(added_code_once_, [&] {
        Strings digests;
        for (const auto& compiler : options_.compilers) {
            digests.push_back(digest_of_class(compiler.get(), digest));
        }
        for (const auto& backend : options_.backends) {
            digests.push_back(digest_of_class(backend.get(), digest));
        }
        added_code_ = std::move(digests);
    });
    Strings names;
    for (const auto& compiler : options_.compilers) {
        names.push_back(compiler->traits().name);
    }
    for (const auto& backend : options_.backends) {
        names.push_back(backend->traits().name);
        names.push_back(backend->traits().program);
    }
    return to_bytes(names, added_code_, options_.libraries);
}

std::vector<const Backend*> Registry::device_backends() const {
    std::vector<const Backend*> all;
    for (const auto& backend : std::span(backends_).subspan(1)) {
        all.push_back(backend.get());
    }
    return all;
}

const Backend& Registry::gpu_backend() const {
    return **std::ranges::find_if(backends_, [](const auto& backend) { return backend->traits().owns_gpu_settings; });
}

const Backend& Registry::backend(const std::string& name) const {
    Strings names;
    for (const auto& backend : backends_) {
        if (backend->traits().name == name) {
            return *backend;
        }
        names.push_back(backend->traits().name);
    }
    throw Error(Fault::usage, in_quotes(name) + " is not a back end", suggest(name, names));
}

DeviceName Registry::parse_device(const std::string& text, const Location& where) const {
    if (text == host_backend) {
        return {&host()};
    }
    Strings choices{host_backend};
    for (const Backend* backend : device_backends()) {
        const std::string& name = backend->traits().name;
        if (text == name) {
            return {backend};
        }
        if (text.starts_with(name + ":") && is_device_number(text.substr(name.size() + 1))) {
            return {backend, static_cast<int>(leading_number(text.substr(name.size() + 1)))};
        }
        append(choices, {name, name + ":N"});
    }
    throw Error(Fault::usage, in_quotes(text) + " is not a device", "the choices are " + join(choices, ", "), where);
}

const Registry::LanguageRow& Registry::row_of(Language language) const {
    for (const LanguageRow& row : languages_) {
        if (row.traits->language == language) {
            return row;
        }
    }
    throw Error(Fault::usage, "no back end has language number " + std::to_string(static_cast<unsigned>(language)),
                "add that back end to Options::backends");
}

const LanguageTraits& Registry::traits_of(Language language) const { return *row_of(language).traits; }

const Backend& Registry::backend_of(Language language) const { return *row_of(language).backend; }

const LanguageTraits* Registry::language_of(const std::string& file) const {
    const std::string suffix = suffix_of(file);
    for (const LanguageRow& row : languages_) {
        if (has(row.traits->suffixes, suffix)) {
            return row.traits;
        }
    }
    return nullptr;
}

std::string Registry::list_suffixes(Kind kind) const {
    Strings suffixes;
    for (const LanguageRow& row : languages_) {
        if (kind == Kind::shared || !is_host(*row.backend)) {
            suffixes.push_back(row.traits->suffixes.front());
        }
    }
    return list_with_or(suffixes);
}

} // namespace kbuild
