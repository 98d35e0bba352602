#include "platform/files.hpp"
#include "platform/unloading.hpp"
#include "runtime/code.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// A class that one side only declares has no size there, and then matches any.
bool same_signature(std::string_view left, std::string_view right) {
    while (!left.empty() && !right.empty()) {
        if (left.front() == right.front()) {
            left.remove_prefix(1);
            right.remove_prefix(1);
        } else if (std::string_view& sized = left.front() == '{' ? left : right;
                   sized.front() == '{' && contains(sized, "}")) {
            sized.remove_prefix(sized.find('}') + 1);
        } else {
            return false;
        }
    }
    return left == right;
}

using Record = void*(kbuild_signature::Text*);

Record* record_of(const Module::Code& code, const std::string& name) {
    return code.library ? code.library->function<Record>("kbuild_export_" + name) : nullptr;
}

} // namespace

Module::Code::Code(const Artifact& artifact) : library(std::in_place, artifact.path.string()) {
    if (!*library) {
        std::string error = replace_all(library->error(), artifact.path.string() + ": ", "");
        if (const std::size_t at = error.find("undefined symbol: "); at != std::string::npos) {
            error = error.substr(0, at + 18) + demangle(error.substr(at + 18));
        }
        throw Error(Fault::failure, "module " + in_quotes(artifact.name) + " cannot be loaded: " + error,
                    help_for_loading(error));
    }
}

Module::Code::Code(const Artifact& artifact, std::shared_ptr<const Driver> its_driver,
                   std::vector<KernelEntry> its_kernels)
    : driver(std::move(its_driver)), kernels(std::move(its_kernels)) {
    const std::string bytes = read_file(artifact.path.string());
    void* none = nullptr;
    if (const int status = driver->attempt("cuLibraryLoadData", &image, bytes.c_str(), none, none, 0U, none, none, 0U);
        status != 0) {
        driver->fail("loading module " + in_quotes(artifact.name), status);
    }
    unload_ = reinterpret_cast<int (*)(void*)>(driver->address("cuLibraryUnload"));
}

Module::Code::~Code() {
    if (library) {
        keep_what_may_be_in_use(*library);
    }
    if (unload_ != nullptr) {
        unload_(image);
    }
}

void* Module::symbol(const std::string& name) const {
    if (!code_->library) {
        throw Error(Fault::usage,
                    "module " + in_quotes(artifact_.name) + " is a device module, and has no host functions",
                    "use kernel()");
    }
    if (void* address = code_->library->symbol(name)) {
        return address;
    }
    kbuild_signature::Text text{};
    if (auto* record = record_of(*code_, name)) {
        return record(&text);
    }
    throw Error(Fault::failure, "module " + in_quotes(artifact_.name) + " has no symbol " + in_quotes(name),
                "declare it extern \"C\", or write KBUILD_EXPORT(" + name + ") after it");
}

bool Module::is_marked(const std::string& name) const { return record_of(*code_, name) != nullptr; }

void* Module::checked_symbol(const std::string& name, const std::string& signature) const {
    auto* record = record_of(*code_, name);
    if (record == nullptr) {
        static_cast<void>(symbol(name));
        throw Error(Fault::failure,
                    "the signature of " + in_quotes(name) + " was not recorded, so it cannot be checked",
                    "write KBUILD_EXPORT(" + name +
                        ") after it, from <kbuild/export.hpp>, or call unchecked() in place of function()");
    }
    kbuild_signature::Text text{};
    void* address = record(&text);
    if (!same_signature(text.letters, signature)) {
        throw Error(
            {Fault::failure,
             "function " + in_quotes(name) + " of module " + in_quotes(artifact_.name) + " has another signature",
             "make the two agree",
             {},
             {"defined as: " + std::string(text.letters), "called as:  " + signature}});
    }
    return address;
}

} // namespace kbuild
