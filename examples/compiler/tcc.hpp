// The Tiny C Compiler, added to kbuild from outside. It returns commands and reads their output; kbuild does the rest.
#pragma once

#include <kbuild/compiler.hpp>

#include <sstream>

class Tcc final : public kbuild::Compiler {
public:
    using Strings = kbuild::Strings;

    [[nodiscard]] const kbuild::Traits& traits() const override { return traits_; }

    [[nodiscard]] std::vector<kbuild::Step> probe(const kbuild::Tool& candidate, const kbuild::Target& /*target*/,
                                                  const std::string& work) const override {
        return {{.command = {{candidate.program, "-v"}, work}},
                {.command = {{candidate.program, "-print-search-dirs"}, work}}};
    }

    /// It prints "tcc version 0.9.27 (x86_64 Linux)".
    [[nodiscard]] kbuild::Recognition recognise(kbuild::Tool& candidate,
                                                const std::vector<kbuild::Output>& outputs) const override {
        const std::string& banner = outputs.front().out;
        if (!banner.starts_with("tcc version ")) {
            return {};
        }
        std::istringstream(banner.substr(12)) >> candidate.version;
        candidate.os = "linux";
        candidate.arch = "aarch64";
        if (banner.find("x86_64") != std::string::npos) {
            candidate.arch = "x86_64";
        }
        candidate.include_dirs = listed_under("include:", outputs.back().out);
        for (const std::string& archive : listed_under("libtcc1:", outputs.back().out)) {
            candidate.facts["support library"] = archive;
        }
        if (banner.find("Linux") == std::string::npos) {
            return {.mine = true, .rejection = "it is not for Linux"};
        }
        if (!candidate.facts.contains("support library")) {
            return {.mine = true, .rejection = "it does not say where libtcc1.a is"};
        }
        return {.mine = true};
    }

    [[nodiscard]] kbuild::LibraryFlags spell(const kbuild::Usage& usage,
                                             const kbuild::Target& /*target*/) const override {
        kbuild::LibraryFlags flags;
        add(flags.compile, "-I", usage.include_dirs);
        add(flags.compile, "-I", usage.system_include_dirs);
        for (const auto& [name, value] : usage.defines) {
            flags.compile.push_back("-D" + name + "=" + value);
        }
        add(flags.compile, "", raw(usage.flags));
        add(flags.link, "-L", usage.lib_dirs);
        add(flags.link, "-Wl,-rpath=", usage.runtime_dirs);
        add_libraries(flags.link, usage.libs);
        return flags;
    }

    [[nodiscard]] Strings code_flags(const kbuild::Tool& /*tool*/, const kbuild::Settings& settings,
                                     kbuild::Language /*language*/) const override {
        Strings flags = spell(settings.usage, settings.target).compile;
        if (settings.debug) {
            flags.emplace_back("-g");
        }
        return flags;
    }

    [[nodiscard]] kbuild::Step compile(const kbuild::Tool& tool, const kbuild::Settings& settings,
                                       const kbuild::CompileJob& job) const override {
        const std::string output = job.work + "/output.o";
        // With -vvv it lists each file that it opens after "->", and each that it does not find after "nf".
        Strings words{tool.program, "-vvv", "-o", output};
        add(words, "", code_flags(tool, settings, job.language));
        add(words, "", {"-c", job.source});
        return {.command = {words, job.folder}, .output = output};
    }

    /// The system's linker does this. tcc's own cannot say that a library needs no executable stack, and since 2.41
    /// glibc refuses to load one that does not say so.
    [[nodiscard]] kbuild::Step link(const kbuild::Tool& tool, const kbuild::Settings& settings,
                                    const kbuild::LinkJob& job) const override {
        const std::string output = job.work + "/module.so";
        // With --verbose it lists each file that it tries to open.
        Strings words{"/usr/bin/env", "ld", "--verbose", "-shared", "-Bsymbolic", "-z", "noexecstack", "-o", output};
        add(words, "", job.objects);
        add(words, "-L", settings.usage.lib_dirs);
        add(words, "-rpath=", settings.usage.runtime_dirs);
        add(words, "", raw(settings.usage.link_flags));
        add_libraries(words, settings.usage.libs);
        add(words, "", {tool.facts.at("support library"), "-lc"});
        return {.command = {words, job.folder}, .output = output};
    }

    /// The files that it read, and those that it sought in vain, are what keeps the cache from going stale.
    [[nodiscard]] kbuild::Report read(const kbuild::Tool& /*tool*/, const kbuild::Step& /*step*/,
                                      const kbuild::Output& output) const override {
        kbuild::Report report{.text = output.err};
        std::istringstream trace(output.out);
        for (std::string line; std::getline(trace, line);) {
            add_path_between("-> ", "", line, report.read);
            add_path_between("nf ", "", line, report.missed);
            add_path_between("attempt to open ", " succeeded", line, report.read);
            add_path_between("attempt to open ", " failed", line, report.missed);
        }
        // "file:line: error: message"
        std::istringstream complaints(output.err);
        for (std::string line; std::getline(complaints, line);) {
            if (const std::size_t at = line.find(": error: "); at != std::string::npos) {
                kbuild::Location place;
                std::istringstream head(line.substr(0, at));
                std::getline(head, place.file, ':') >> place.line;
                report.diagnostics.push_back({true, place, line.substr(at + 9)});
            }
        }
        return report;
    }

private:
    /// Gives what a module, a Library or the profile wrote for this compiler, as in `flags.tcc`.
    [[nodiscard]] Strings raw(const kbuild::DialectFlags& flags) const {
        const auto found = flags.find(traits_.dialect);
        return found == flags.end() ? Strings{} : found->second;
    }

    static void add(Strings& flags, const std::string& prefix, const Strings& values) {
        for (const std::string& value : values) {
            flags.push_back(prefix + value);
        }
    }

    static void add_libraries(Strings& flags, const Strings& libraries) {
        for (const std::string& library : libraries) {
            if (library.starts_with('/')) {
                flags.push_back(library);
            } else {
                flags.push_back("-l" + library);
            }
        }
    }

    static void add_path_between(std::string_view start, std::string_view end, std::string_view line, Strings& paths) {
        if (!line.starts_with(start) || !line.ends_with(end)) {
            return;
        }
        line.remove_suffix(end.size());
        const std::size_t first = line.find_first_not_of(' ', start.size());
        if (first != std::string_view::npos) {
            paths.emplace_back(line.substr(first));
        }
    }

    /// Gives the indented lines that follow a heading.
    static Strings listed_under(const std::string& heading, const std::string& text) {
        Strings entries;
        std::string current;
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            if (!line.starts_with("  ")) {
                current = line;
            } else if (current == heading) {
                entries.push_back(line.substr(2));
            }
        }
        return entries;
    }

    kbuild::Traits traits_{.name = "tcc",
                           .dialect = "tcc",
                           .languages = {kbuild::Language::c},
                           .path_variables = {"CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH"}};
};
