// Finding the functions of a shared module, and checking their signatures.
#include "runtime/code.hpp"
#include "support/text.hpp"

namespace kbuild {
namespace {

/// Removes the size in braces that `signature` starts with. Returns false if it starts with none.
bool skip_class_size(std::string_view& signature) {
    if (signature.front() != '{' || !contains(signature, "}")) {
        return false;
    }
    signature.remove_prefix(signature.find('}') + 1);
    return true;
}

/// A class that one side only declares has no size there, and then matches any.
bool same_signature(std::string_view left, std::string_view right) {
    while (!left.empty() && !right.empty()) {
        if (left.front() == right.front()) {
            left.remove_prefix(1);
            right.remove_prefix(1);
        } else if (!skip_class_size(left) && !skip_class_size(right)) {
            return false;
        }
    }
    return left == right;
}

/// KBUILD_EXPORT defines such a function. It writes the signature of what is exported, and returns its address.
using ExportRecord = void*(kbuild_signature::Text*);

ExportRecord* record_of(const Module::Code& code, const std::string& name) {
    return reinterpret_cast<ExportRecord*>(code.loaded->symbol("kbuild_export_" + name));
}

} // namespace

void* Module::symbol(const std::string& name) const {
    if (artifact_.kind == Kind::device) {
        throw Error(Fault::usage,
                    "module " + in_quotes(artifact_.name) + " is a device module, and has no host functions",
                    "use kernel()");
    }
    if (void* address = code_->loaded->symbol(name)) {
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
        static_cast<void>(symbol(name)); // If the function is missing too, that is the error to report.
        throw Error(Fault::failure,
                    "the signature of " + in_quotes(name) + " was not recorded, so it cannot be checked",
                    "write KBUILD_EXPORT(" + name +
                        ") after it, from <kbuild/export.hpp>, or call unchecked() in place of function()");
    }
    kbuild_signature::Text text{};
    void* address = record(&text);
    if (!same_signature(text.letters, signature)) {
        throw Error({.fault = Fault::failure,
                     .message = "function " + in_quotes(name) + " of module " + in_quotes(artifact_.name) +
                                " has another signature",
                     .help = "make the two agree",
                     .notes = {"defined as: " + std::string(text.letters), "called as:  " + signature}});
    }
    return address;
}

} // namespace kbuild
