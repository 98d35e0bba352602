// The [cache.shared] table: its errors, and that no output shows a secret.
#include "common/service.hpp"

namespace kbuild::test {
namespace {

TEST_CASE("secrets: no command shows one, wherever it was given") {
    UserBox box;
    const std::string place = "127.0.0.1:" + std::to_string(free_port());
    box.write("m/module.toml", "sources = ['m.c']\ncheck = 'check.cpp'\n");
    box.write("m/m.c", returning("1"));
    box.write("m/check.cpp", R"(#include <kbuild/check.hpp>
        KBUILD_CHECK(t) { t.test("answer", [&] { t.expect_value("it", t.function<int()>("value")(), 42); }); })");
    box.write("bad.c", "nonsense");
    const std::string key = "hunter2-hunter2-hunter2";
    const auto check_outputs = [&] {
        std::string all;
        for (const std::string command : {"profile show -v", "profile show --json", "verify m -v", "verify m --json",
                                          "build bad.c -v", "build m --dry-run", "cache info"}) {
            const Output output = box.kbuild(split(command, " "));
            all += output.out + output.err;
        }
        CHECK_HAS(all, "repeat: kbuild verify m");
        CHECK_HAS(all, "(hidden)");
        CHECK_HAS(all, "the shared cache at " + place);
        CHECK_LACKS(all, "hunter2");
        CHECK(box.run({"grep", "-r", "hunter2", "cache"}).status == 1);
    };
    box.environment["KBUILD_PROFILE"] =
        box.write("p.toml", "variables = { a = '${b}', b = '" + key +
                                "' }\n[cache.shared]\nkey = '${a}'\nurl = 'redis://u:hunter2@" + place + "'\n");
    check_outputs();
    box.environment.erase("KBUILD_PROFILE");
    box.settings = {"cache.shared={url='redis://" + place + "', key='" + key + "'}", "cache.shared.password=hunter2"};
    check_outputs();
    box.settings = {"cache.shared.url=redis://" + place};
    box.environment.insert({{"KBUILD_CACHE_KEY", key}, {"KBUILD_CACHE_PASSWORD", "hunter2"}});
    box.environment["CC"] = box.script("chatty", "env >&2; exec cc \"$@\"");
    check_outputs();
}

TEST_CASE("secrets: a wrong table is an error at its line, which is not quoted") {
    UserBox box;
    box.write("m.c", returning("1"));
    const std::string url = "[cache.shared]\nurl = 'redis://127.0.0.1:1'\n";
    for (const auto& [profile, expected] : std::map<std::string, std::string>{
             {url, "has no key"},
             {url + "key = 'hunter2'", "under 16 characters"},
             {url + "key = hunter2-hunter2-hunter2", "needs quotes"},
             {url + "key = 'hunter2-hunter2-hunter2", "invalid TOML"},
             {url + "key = 222222222222222222222222222222", "invalid TOML"},
             {url + "hunter2-hunter2-hunter2", "invalid TOML"},
             {url + "kye = 'hunter2-hunter2-hunter2'", "did you mean \"key\""},
             {url + "key = ['hunter2-hunter2-hunter2']", "must hold text"},
             {url + "key = 'hunter2-hunter2-hunter2'\ntimeout = 'soon'", "number of seconds"},
             {"[cache]\nkey = 'hunter2-hunter2-hunter2'", "unknown key"},
             {"[cache]\nshared = 'redis://:hunter2@host'", "must be a table"},
             {"cache = { shared = { key = 'hunter2-hunter2-hunter2' }, odd = 1 }", "unknown key"},
             {"[variables]\na = hunter2\n" + url, "invalid TOML"},
             {"cache.shared.url = 'rediss://:hunter2@host'", "TLS"},
             {"cache.shared.url = 'u:hunter2@host'", "does not start with"},
             {"cache.shared.url = 'redis://:hunter2@host:port'", "not a number"},
             {"cache.shared.url = 'redis://:hunter2@'", "names no host"},
             {"cache.shared.url = 'redis://host?password=hunter2'", "query"},
         }) {
        INFO(profile);
        const Output output = box.kbuild({"build", "m.c", "--json", "--profile", box.write("p.toml", profile + "\n")});
        CHECK(output.status == 2);
        CHECK_HAS(output.err, expected);
        CHECK_HAS(output.err, "p.toml:");
        const Output shown = box.kbuild({"profile", "show", "--profile", "p.toml"});
        for (const char* secret : {"hunter2", "22222222"}) {
            CHECK_LACKS(output.out + output.err + shown.out + shown.err, secret);
        }
    }
}

} // namespace
} // namespace kbuild::test
