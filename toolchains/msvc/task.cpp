// What the MSVC Compiler has the worker do, since it opens nothing itself.
#include "toolchains/msvc/msvc.hpp"

#include "platform/pe.hpp"
#include "platform/process.hpp"
#include "platform/self.hpp"

#include <cstdio>

namespace kbuild {
namespace {

/// `link LIST PROGRAM...`: writes LIST.def, of the plain C names in the objects that LIST names, and runs the program.
int link_with_exports(const std::string& list, const Strings& argv) {
    std::vector<pe::Symbol> exports;
    for (const std::string& object : lines_of(read_file(list))) {
        std::ranges::move(pe::plain_definitions_of(read_file(object)), std::back_inserter(exports));
    }
    write_file(list + ".def", pe::module_definition("", exports));
    const Cancel cancel;
    self::cancel_on_interrupt(cancel);
    const Output output =
        run_process({argv, "", Variables().all()}, {.cancelled = [&] { return cancel.requested(); }}).value();
    std::fputs(output.out.c_str(), stdout);
    std::fputs(output.err.c_str(), stderr);
    return output.status;
}

} // namespace

int run_msvc_task(const Strings& argv) {
    if (argv.at(2) == "link") {
        return link_with_exports(argv.at(3), {argv.begin() + 4, argv.end()});
    }
    // `variables NAME...`: cl does not say where it searches.
    for (const std::string& name : std::span(argv).subspan(3)) {
        std::printf("%s=%s\n", name.c_str(), Variables().get(name).c_str());
    }
    return 0;
}

} // namespace kbuild
