// A sandbox that packs a bundle, and then becomes the node that it is shipped to.
#pragma once

#include "common/user.hpp"

#include "support/digest.hpp"

namespace kbuild::test {

class BundleBox : public UserBox {
public:
    BundleBox() {
        write("m/module.toml", "sources = ['m.cpp']\ninclude_dirs = ['near', 'far']\n");
        write("m/near/other.h", "");
        write("m/far/n.h", "#define N 1\n");
        write("m/m.cpp",
              returning("N", "#include <cstddef>\n#include <kbuild/export.hpp>\n#include <n.h>\n#warning careful") +
                  "KBUILD_EXPORT(value)\n");
    }

    /// An empty cache, and no program on PATH.
    void become_a_node() {
        environment["KBUILD_CACHE_DIR"] = path("cache-" + random_name());
        environment["PATH"] = path("nowhere");
        environment.erase("CUDA_HOME");
        settings = {"search.cuda_roots=[]"};
    }
    void ship(const std::string& arguments) {
        shell("kbuild cache pack -o b " + arguments);
        become_a_node();
        REQUIRE(kbuild({"cache", "unpack", "b"}).succeeded());
    }
    int load(const std::string& module = "m") { return value(session().read_spec(path(module))); }
    /// What a build that may not compile says.
    [[nodiscard]] std::string miss(Strings more = {"m"}) const {
        more.insert(more.begin(), {"build", "--no-compile"});
        const Output output = kbuild(more);
        return output.status == 1 ? output.err : "status " + std::to_string(output.status);
    }
};

/// With its checksum made right again.
inline std::string edited(const std::string& bundle, const std::string& from, const std::string& to) {
    const std::string body = replace_all(bundle.substr(bundle.find('\n') + 1), from, to);
    CHECK(contains(bundle, from));
    return "kbuild-bundle 1 " + digest_of(body).hex() + "\n" + body;
}

} // namespace kbuild::test
