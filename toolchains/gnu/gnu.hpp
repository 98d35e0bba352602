// What GCC and Clang share.
#pragma once

#include "toolchains/flags/cpu.hpp"
#include "toolchains/formats/output.hpp"

namespace kbuild {

std::string gnu_standard_flag(const Settings& settings, Language language);

/// Gives the language's name as -x takes it.
std::string gnu_language_name(Language language);
/// Gives a step that runs the driver. Very long flags go into a response file in `work`.
Step gnu_step(const Tool& tool, const Strings& flags, const std::string& folder, const std::string& work);

class GnuCompiler : public Compiler {
public:
    GnuCompiler(std::string name, std::string precompiled_suffix);

    [[nodiscard]] const Traits& traits() const final { return traits_; }
    [[nodiscard]] std::vector<Step> probe(const Tool& candidate, const Target& target,
                                          const std::string& work) const final;
    [[nodiscard]] Recognition recognise(Tool& candidate, const std::vector<Output>& outputs) const final;
    [[nodiscard]] LibraryFlags spell(const Usage& usage, const Target& target) const final;
    [[nodiscard]] Strings code_flags(const Tool& tool, const Settings& settings, Language language) const final;
    [[nodiscard]] Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const final;
    [[nodiscard]] Step link(const Tool& tool, const Settings& settings, const LinkJob& job) const final;
    [[nodiscard]] Report read(const Tool& tool, const Step& step, const Output& output) const final;

protected:
    using Macros = std::map<std::string, std::string>;

    /// Empty if these macros are another family's.
    [[nodiscard]] virtual std::string version_of(const Macros& macros) const = 0;
    /// The driver that really ran, from its -v output.
    [[nodiscard]] virtual std::string driver_of(const std::string& verbose) const = 0;
    [[nodiscard]] virtual Strings own_flags(const Tool& tool, Language language) const = 0;
    [[nodiscard]] virtual Strings precompiling_flags(const CompileJob& job) const = 0;
    /// Gives the flags that "native" stands for, from the words of the compiler proper's command.
    [[nodiscard]] virtual Strings native_flags(const Strings& backend_words) const = 0;
    /// Gives the flags that make a portable object record its options.
    [[nodiscard]] virtual Strings recording_flags(const Tool& tool) const = 0;
    /// The oldest major version that takes a standard under that name.
    [[nodiscard]] virtual int first_version_with(const std::string& standard) const = 0;

private:
    [[nodiscard]] static Strings cpu_flags(const Target& target);
    [[nodiscard]] Step portable_step(const Tool& tool, const Settings& settings, const CompileJob& job) const;
    /// Says why this compiler cannot do the job. It is empty if it can.
    [[nodiscard]] std::string reason_to_decline(const Tool& tool, const Settings& settings,
                                                const CompileJob& job) const;

    Traits traits_;
};

} // namespace kbuild
