// Finding the functions of a shared module, and checking their signatures.
#include "runtime/code.hpp"
#include "support/text.hpp"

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
    return reinterpret_cast<Record*>(code.loaded->symbol("kbuild_export_" + name));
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
