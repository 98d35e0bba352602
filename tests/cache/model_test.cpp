// Random histories. KBUILD_TEST_STEPS, KBUILD_TEST_SECONDS and KBUILD_TEST_SEED make them longer or other.
#include "common/sandbox.hpp"

#include "platform/dynamic_library.hpp"
#include "support/jobs.hpp"

#include <random>
#include <thread>

namespace kbuild::test {
namespace {

/// Two checkouts of a small project, and the ways that people change one and its toolchain.
/// Each input has a decimal digit of the module's value, and few values, so that old states come back.
class Project {
public:
    Project(Sandbox& box, unsigned seed) : box_(box), random_(seed) {
        for (const std::string digit : {"1", "2", "3"}) {
            box.write("part.c", "int part(void) { return " + digit + "000000; }");
            box.shell("gcc -fPIC -c part.c -o part" + digit + ".o");
        }
        for (const char* checkout : {"two/", "one/"}) {
            checkout_ = checkout;
            make_checkout();
        }
        box.write("site/flags", "-DSITE=0");
        box.script("wrapper", "case \" $* \" in *' -shared '*) set -- $SITE_LINK \"$@\";; esac\n"
                              "exec ${SITE_CC:-gcc} $(cat " +
                                  box.path("site/flags") + ") \"$@\"");
        for (const char* linker : {"gold", "lld"}) {
            append(linkers_, which(std::string("ld.") + linker).empty() ? Strings{} : Strings{linker});
        }
        append(drivers_, clang().empty() ? Strings{} : Strings{replace_all(clang(), "clang++", "clang")});
    }

    /// Makes one change, and says what it was.
    std::string change() {
        const int kind = draw(10);
        std::string said;
        if (kind < 4) {
            said = change_header();
        } else if (kind < 6) {
            said = change_source();
        } else if (kind < 8) {
            said = change_flags();
        } else {
            said = kind == 8 ? change_archive() : change_toolchain();
        }
        box_.settings = {"compiler.cxx=" + compiler_};
        return said;
    }

    [[nodiscard]] Spec spec() const {
        Spec result{.folder = box_.path(checkout_), .sources = {Source::file(main_), Source::file("src/n.c")}};
        result.include_dirs.assign(include_dirs_.begin(), include_dirs_.end());
        result.flags["gnu"] = flags();
        result.link_flags["gnu"] = link_flags();
        return result;
    }

    /// The judge is the compiler itself, run without kbuild.
    [[nodiscard]] int clean_value() const {
        const std::string module = box_.path("judged-" + random_name() + ".so");
        Strings words{compiler_, "-fPIC", "-shared", "-o", module, main_, "src/n.c"};
        for (const std::string& folder : include_dirs_) {
            words.push_back("-I" + folder);
        }
        append(words, flags());
        append(words, link_flags());
        box_.shell("cd " + checkout_ + "; " + to_shell(words) + " $CPPFLAGS");
        const DynamicLibrary library(module);
        remove_file(module);
        return library.function<int()>("value")();
    }

private:
    int draw(int choices) { return static_cast<int>(random_() % static_cast<unsigned>(choices)); }
    std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }
    std::string digit() { return std::to_string(1 + draw(3)); }

    void make_checkout() {
        for (const std::string& folder : folders_) {
            make_folders(box_.path(checkout_ + folder + "/sub"));
        }
        for (const std::string& name : names_) {
            box_.write(checkout_ + "base/" + name, header(name));
        }
        // This is enough text to be worth precompiling.
        box_.write(checkout_ + "base/large.h", "#pragma once\n//" + std::string(400'000, '.') + "\n");
        box_.write(checkout_ + "src/m.c", source());
        box_.write(checkout_ + "src/m.cpp", source());
        box_.write(checkout_ + "src/n.c", "#include \"b.h\"\nint other(void) { return B; }\n");
        box_.write(checkout_ + "flags.txt", "-DLEVEL=1");
        box_.write(checkout_ + "forced.h", "#define LEVEL 2\n");
        box_.shell("cd " + checkout_ + "; mkdir early late; cp ../part1.o member.o; ar rc late/libpart.a member.o");
    }

    std::string header(const std::string& name) {
        if (name == "a.h") {
            return pick({"#pragma once\n", "#pragma once\n", "#pragma once\n#pragma pack(1)\n", ""}) +
                   pick({"#include \"sub/c.h\"", "#include <sub/c.h>"}) + "\n#define A " + digit() + "\n";
        }
        if (name == "b.h") {
            return "#define B " + digit() + "0\n";
        }
        return "#define C " + digit() +
               "00\n#if __has_include(\"../b.h\")\n#define D 1000\n#else\n#define D 0\n#endif\n";
    }

    std::string source() {
        const std::string includes =
            "#include <large.h>\n" + pick({"#include \"a.h\"", "#define NAME <a.h>\n#include NAME"});
        return returning("A + C + D + " + std::to_string(draw(4)) +
                             " * 2000 + LEVEL * 10000 + SITE * 100000 + part() + "
                             "sizeof(struct S) * 10000000 + other()",
                         includes + "\n#ifndef SITE\n#define SITE 0\n#endif\nstruct S { char c; int i; };\n"
                                    "int other(void) __asm__(\"other\");\nint part(void) __asm__(\"part\");");
    }

    [[nodiscard]] Strings flags() const { return split(level_ + " " + other_flags_ + " -idirafter base", " "); }
    [[nodiscard]] Strings link_flags() const {
        return split("-fuse-ld=" + linker_ + " " + library_ + " -Llate -lpart", " ");
    }

    std::string change_header() {
        const std::string name = pick(names_);
        const std::string path = box_.path(checkout_ + pick(folders_) + "/" + name);
        const std::string other = box_.path(checkout_ + pick(folders_) + "/" + name);
        const bool spare = !contains(path, "/base/");
        switch (draw(7)) {
        case 0:
        case 1:
            remove_file(path);
            box_.write(path, header(name));
            return "write " + path;
        case 2:
            if (stamp_of(path).is_file()) {
                const auto time = std::filesystem::last_write_time(path);
                box_.write(path, header(name));
                std::filesystem::last_write_time(path, time);
            }
            return "edit, keeping the time, " + path;
        case 3:
        case 4:
            remove_file(spare ? path : "");
            return "remove " + path;
        case 5:
            move_file(spare && own_stamp_of(path).is_file() ? path : "", other);
            return "rename " + path + " to " + other;
        default:
            if (spare && path != other) {
                remove_file(path);
                make_link(path, box_.path(checkout_ + "base/" + name));
            }
            return "link " + path;
        }
    }

    std::string change_source() {
        switch (draw(5)) {
        case 0:
            main_ = main_ == "src/m.c" ? "src/m.cpp" : "src/m.c";
            return "switch to " + main_;
        case 1:
            checkout_ = checkout_ == "one/" ? "two/" : "one/";
            return "switch checkout";
        default:
            box_.write(checkout_ + main_, source());
            return "edit the source";
        }
    }

    std::string change_flags() {
        switch (draw(7)) {
        case 0:
            std::ranges::shuffle(include_dirs_, random_);
            return "reorder the include folders";
        case 1:
            level_ = pick({"-DLEVEL=0", "@flags.txt", "@flags.txt", "-include forced.h"});
            return "take the level from " + level_;
        case 2:
            box_.write(checkout_ + "flags.txt", "-DLEVEL=" + digit() + pick({"", " -iquote second"}));
            return "edit the response file";
        case 3:
            box_.write(checkout_ + "forced.h", "#define LEVEL " + digit() + "\n");
            return "edit the forced include";
        case 4:
            other_flags_ = pick({"", "", "-MMD", "-isystem env", "-fpack-struct=2"});
            return "set the flags " + other_flags_;
        case 5:
            box_.environment["CPPFLAGS"] = pick({"", "", "-iquote " + box_.path("two/env")});
            return "change CPPFLAGS";
        default:
            box_.environment["CPATH"] = pick({"", box_.path("one/env"), box_.path("two/env")});
            return "change CPATH";
        }
    }

    std::string change_archive() {
        const std::string archive = pick({"early", "late"}) + "/libpart.a";
        const std::string new_member = "cp ../part" + digit() + ".o member.o";
        // A thin archive names its member, and so changes with it.
        const std::string command = pick({new_member, new_member, "rm -f early/libpart.a",
                                          "rm -f " + archive + "; ar rc " + archive + " member.o",
                                          "rm -f " + archive + "; ar rcT " + archive + " member.o"});
        box_.shell("cd " + checkout_ + "; " + command);
        library_ = draw(4) == 0 ? pick({"", "-Learly", "-Wl,-L,early"}) : library_;
        return command + ", and link with " + library_;
    }

    std::string change_toolchain() {
        switch (draw(5)) {
        case 0:
            compiler_ = draw(2) == 0 ? box_.path("wrapper") : pick(drivers_);
            return "compile with " + compiler_;
        case 1:
            box_.environment["SITE_CC"] = pick(drivers_);
            return "have the wrapper run " + box_.environment["SITE_CC"];
        case 2:
            box_.write("site/flags", "-DSITE=" + digit());
            return "edit the wrapper's file";
        case 3:
            box_.environment["SITE_LINK"] = pick({"", "-L" + box_.path("one/early"), "-L" + box_.path("two/late")});
            return "change what the wrapper adds to a link";
        default:
            linker_ = pick(linkers_);
            return "link with " + linker_;
        }
    }

    Sandbox& box_;
    std::mt19937 random_;
    const Strings names_{"a.h", "b.h", "sub/c.h"};
    const Strings folders_{"src", "first", "second", "env", "base"};
    Strings drivers_{"gcc"};
    Strings linkers_{"bfd"};

    std::string checkout_;
    std::string main_ = "src/m.c";
    Strings include_dirs_{"first", "second"};
    std::string level_ = "@flags.txt";
    std::string other_flags_;
    std::string library_ = "-Learly";
    std::string compiler_ = "gcc";
    std::string linker_ = "bfd";
};

} // namespace

TEST_CASE("model: after any history, the cached result is that of a clean build") {
    Sandbox box;
    Project project(box, static_cast<unsigned>(knob("KBUILD_TEST_SEED", 1)));
    const long steps = knob("KBUILD_TEST_STEPS", 120);
    long hits = 0;
    std::size_t precompiled = 0;
    for (long step = 0; step < steps; ++step) {
        const std::string change = project.change();
        INFO("step ", step, ": ", change);
        REQUIRE(box.value(project.spec()) == project.clean_value());
        box.session().wait_for_precompiling();
        hits += box.last.cached ? 1 : 0;
        precompiled += box.count(Event::Type::command, "-include-pch ") + box.count(Event::Type::command, "-include /");
    }
    MESSAGE(steps, " steps, ", hits, " of them hits, and ", precompiled, " compiles with a precompiled header");
    CHECK(hits > steps / 5);
    CHECK(hits < steps);
}

TEST_CASE("stress: builders, readers, eviction and kill -9 give no wrong load and no hang") {
    Sandbox box;
    constexpr int modules = 6;
    for (int number = 0; number < modules; ++number) {
        box.write("m" + std::to_string(number) + ".c",
                  returning("big[1]", "char big[60000] = {1, " + std::to_string(number) + "};"));
    }
    box.settings = {"cache.max_size=500KB"};
    const Time end = now() + knob("KBUILD_TEST_SECONDS", 4) * second;
    const Session shared = box.session();
    std::atomic<int> loads = 0;
    std::vector<Strings> faults(6);
    for_each_index(faults.size(), 6, [&](std::size_t role) {
        std::mt19937 random(static_cast<unsigned>(role));
        do {
            const int number = static_cast<int>(random() % modules);
            const std::string source = "m" + std::to_string(number) + ".c";
            if (role == 0) {
                box.kbuild({"cache", random() % 4 == 0 ? "clear" : "trim"});
                std::this_thread::sleep_for(std::chrono::milliseconds(300));
            } else if (role == 1) {
                box.run({"timeout", "-s", "KILL", "0.0" + std::to_string(1 + random() % 9), KBUILD_COMMAND, "build",
                         source});
            } else if (role == 2) {
                const Output output = box.kbuild({"build", source, "-o", "out.so"});
                append(faults[role], output.succeeded() ? Strings{} : Strings{output.err});
            } else {
                int value = -1;
                const std::string error = error_of([&] {
                    value = (role == 3 ? box.session() : shared).load(box.spec({source})).unchecked<int()>("value")();
                });
                append(faults[role],
                       value == number ? Strings{} : Strings{source + " gave " + std::to_string(value) + ": " + error});
                ++loads;
            }
        } while (now() < end);
    });
    MESSAGE(loads.load(), " loads");
    for (const Strings& list : faults) {
        CHECK(join(list, "\n") == "");
    }
}

} // namespace kbuild::test
