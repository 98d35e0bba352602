// What src/platform promises on every system.
#include "end_to_end/cross/mock.hpp"

#include "platform/process.hpp"

namespace kbuild::test {

TEST_CASE("system: words, the folder and the environment reach a program unchanged") {
    Sandbox box(odd_name);
    box.environment["Word"] = odd_name;
    const Strings words{"", "a b", "\"", "x\\", "a b\\", "\\\"", "\\\\\" y", "%PATH%", "^&<>", "*", "\xE6\x97\xA5"};
    Strings argv{place_mock(box, "echo")};
    append(argv, words);
    const Output output = box.run(argv);
    CHECK(output.out == join(words, "|") + "|" + real_path(box.path()) + "|" + odd_name);
    CHECK(output.status == 3);
}

TEST_CASE("system: a program that hangs, crashes or is missing is reported as such") {
    const Sandbox box;
    const Command sleeper{{place_mock(box, "sleep")}, "", box.environment};
    CHECK(run_process(sleeper, {.deadline = [end = now() + 200 * millisecond] { return end; }})->timed_out);
    CHECK_HAS(error_of([&] { run_process(sleeper, {.cancelled = [] { return true; }}); }), "cancelled");
    const int signal = box.run({place_mock(box, "crash")}).signal;
    REQUIRE(signal != 0);
    CHECK_HAS(host::signal_name(signal), host::os() == "windows" ? "illegal instruction" : "signal");
    CHECK(box.run({"./absent"}).status == 127);
}

TEST_CASE("system: files have wide names and long paths") {
    const Sandbox box(odd_name);
    const std::string folder = box.path(std::string(150, 'a') + "/" + std::string(150, 'b'));
    const std::string name = "\xE6\x97\xA5\xF0\x9F\x98\x80 1.h";
    make_folders(folder);
    write_file(path_in(folder, name), "a\r\nb\n\x1A.");
    CHECK(list_folder(folder) == Strings{name});
    CHECK(read_file(path_in(folder, name)) == "a\r\nb\n\x1A.");
    CHECK(real_path(folder + "/./" + name) == path_in(folder, name));
    CHECK(std::filesystem::path(name).string() == name);
    CHECK(matches_pattern("* [0-9].h", name));
    CHECK_FALSE(matches_pattern("*[0-9]", name));
    CHECK_HAS(error_of([&] { read_file(folder + "/absent"); }), "cannot read");
    remove_tree(parent_of(folder));
    CHECK_FALSE(stamp_of(parent_of(folder)).exists());
}

TEST_CASE("system: a write after the fence is stamped after it, and one before it before") {
    const Sandbox box;
    const Stamp before = stamp_of(box.write("file", "one"));
    const Time fence = write_fence(box.path("tmp"));
    const Stamp after = stamp_of(box.write("file", "two"));
    CHECK(before.changed < fence);
    CHECK(after.changed >= fence);
}

TEST_CASE("system: publishing never replaces, and a lock has one holder and carries its message") {
    const Sandbox box;
    CHECK(publish_file(box.write("first", "1"), box.path("blob")));
    CHECK_FALSE(publish_file(box.write("second", "2"), box.path("blob")));
    CHECK(box.read("blob") == "1");

    const FileLock waiter(box.path("lock"), false);
    {
        const FileLock holder(box.path("lock"), false);
        CHECK(holder.try_lock());
        CHECK_FALSE(waiter.try_lock());
        holder.leave_message("a longer message");
        holder.leave_message("failed");
    }
    CHECK(waiter.try_lock());
    CHECK(waiter.message() == "failed");
    CHECK(make_private_folder(box.path("private")));
    CHECK(can_write(box.path("private")));
}

} // namespace kbuild::test
