// The Compiler interface. A Compiler starts nothing and opens nothing: it returns commands as data,
// and reads what they printed. kbuild runs them, with no shell.
#pragma once

#include <kbuild/launch.hpp>
#include <kbuild/session.hpp>

namespace kbuild {

/// Names a row of the table of languages: see `LanguageTraits`. A back end from outside takes a number from 100 up.
enum class Language : std::uint32_t { c, cxx, cuda, opencl };

using Strings = std::vector<std::string>;

struct Command {
    Strings argv{};
    std::string folder{};      ///< Where it runs.
    Environment environment{}; ///< Set on top of the Session's. An empty value removes the variable.
};

/// As `argv[0]`, stands for kbuild's worker executable.
inline constexpr const char* worker_program = "kbuild-worker";

struct Step {
    Command command{};
    std::map<std::string, std::string> files{}; ///< Written first: path and content.
    std::map<std::string, std::string> links{}; ///< Symbolic links made first: path and target.
    std::string output{};
    Strings side_outputs{}; ///< Files that `Compiler::read` wants to see, such as a dependency list.
    std::string declined{}; ///< Why this compiler cannot do the job at all. Another is then tried.
};

struct Output {
    int status = 0;
    int signal = 0; ///< What killed it, if anything did.
    bool timed_out = false;
    std::string out{};
    std::string err{};
    std::map<std::string, std::string> files{}; ///< Those of `Step::side_outputs` that exist.

    [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0 && !timed_out; }
};

/// What device code is built for.
struct GpuTarget {
    std::string arch{}; ///< For CUDA, such as "90" or "90a". For other back ends, a `Device::arch`.
    bool cubin = true;  ///< These two matter only to CUDA.
    bool ptx = false;
};

struct Target {
    std::string os{};   ///< "linux", "macos" or "windows".
    std::string arch{}; ///< "x86_64" or "aarch64".
    std::string cpu{};  ///< "native", or a name that the compiler knows.
    /// For "native": instruction sets that this process cannot use, though a child might see them ("avx512f").
    Strings missing_features{};
    std::vector<GpuTarget> gpus{};
};

/// What CPPFLAGS, CFLAGS, CXXFLAGS and LDFLAGS ask for, in the host compiler's dialect and with absolute paths.
/// Whatever else a build says wins over them.
struct EnvironmentFlags {
    struct Compile {
        Strings include_dirs{};
        Strings flags{};
        Strings system_include_dirs{}; ///< Those of `include_dirs` that were named as system folders.
    };
    Compile c{};
    Compile cxx{};
    Strings lib_dirs{};
    Strings link_flags{};

    /// CUDA sources share C++'s.
    [[nodiscard]] const Compile& of(Language language) const { return language == Language::c ? c : cxx; }
};

/// What a module or a Library adds to a build. Relative paths start at the folder that the step runs in.
struct Usage {
    Strings include_dirs{};
    Strings system_include_dirs{};
    Defines defines{};
    Strings lib_dirs{};
    Strings libs{};         ///< In link order: absolute paths, or names for the linker to find, as "m" or ":libm.a".
    Strings runtime_dirs{}; ///< Where the loader finds them.
    Strings frameworks{};
    bool undefined_symbols = false; ///< The host process supplies some symbols, as Python does.
    DialectFlags flags{};
    DialectFlags link_flags{};
    /// `libs` and the "gnu" `link_flags` form one ordered list. This says, for each of `libs`, how many of those flags
    /// stand before it. A library with no entry follows the one before it at once.
    std::vector<std::size_t> link_flags_before{};
    EnvironmentFlags environment{};
};

struct Settings {
    Usage usage{};
    Target target{};
    std::string standard = "c++17";
    std::string c_standard = "c11";
    Optimize optimize = Optimize::speed;
    bool debug = false;
    bool fast_math = false;
    bool exact_math = false;
    bool relocatable_device_code = false;
    bool static_crt = false;
};

/// One installed compiler, for one language.
struct Tool {
    const Compiler* compiler = nullptr;
    Language language = Language::cxx;
    std::string program{};
    Strings arguments{};      ///< Always passed first.
    std::string root{};       ///< The toolkit that it belongs to, if any.
    std::vector<Tool> host{}; ///< Its host compiler, if `Traits::needs_host`.

    // Filled in by `Compiler::recognise`.
    std::string version{};
    std::string os{}; ///< What it builds for.
    std::string arch{};
    Strings include_dirs{}; ///< Searched without being asked.
    Strings lib_dirs{};
    Strings gpu_archs{};                        ///< "75", "80", ...; empty for a host compiler.
    std::map<std::string, std::string> facts{}; ///< The Compiler's own notes. They are part of every key.

    // Filled in by kbuild.
    std::string family{};   ///< `Traits::name`.
    std::string name{};     ///< The family's, or the one that a profile gave it.
    std::string cpu{};      ///< `Target::cpu`. Empty for a cross compiler that was given none.
    Strings runtime_dirs{}; ///< Of its own support libraries, outside the system's folders.
    bool wrapper = false;   ///< It starts another driver, and may add flags.
    std::string identity{}; ///< A digest of all the above and of the bytes of its parts.

    [[nodiscard]] std::string label() const { return name + " " + version; }
};

/// A file of a compiler: the first `name` in `folders`. An absolute name needs no folders.
struct Part {
    enum class Role {
        file,
        program, ///< PATH is searched after `folders`.
        driver,  ///< The program that really ran. If it is not the candidate, that is a wrapper.
        runtime, ///< A library that modules need at load time.
        listing, ///< `name` is a pattern, and what matters is which files match it.
    };
    std::string name{};
    Strings folders{};
    Role role = Role::file;
};

struct Recognition {
    bool mine = false;        ///< The program belongs to this family.
    std::string rejection{};  ///< Why it cannot be used.
    std::string help{};       ///< What to do about that.
    bool blames_host = false; ///< Another host compiler might do.
    std::vector<Part> parts{};
};

enum class Product {
    object,
    device_image,
    precompiled_header,
    preprocessed,       ///< Asked only of a `Traits::launchable` compiler, as is:
    portable_object,    ///< From preprocessed text, by a command that means the same on another machine.
    prefix_survey,      ///< Asked only if `Traits::rereads_prefix`. It fills in `Report::precompilable_lines`.
    initializer_survey, ///< The same, for a compiler that may reorder initialisers. Any other declines it.
    assembly,           ///< Asked only of nvcc's host compiler.
};

struct CompileJob {
    Product product = Product::object;
    Language language = Language::cxx;
    std::string source{}; ///< Relative to `folder`, or absolute.
    std::string folder{};
    std::string work{};        ///< An empty folder for all that the step writes.
    Strings kernels{};         ///< Template kernels to instantiate.
    std::string precompiled{}; ///< A precompiled header of the source's first includes.
    std::string supplied{};    ///< The folder that holds `Traits::headers`.
    Environment environment{}; ///< Those of `Traits::variables` that are set.
    Strings further_sources{}; ///< Under `Traits::joins_sources`, those that follow `source`.
    /// No other compiler can take the job, so this one should not decline it for fear of reading it differently.
    bool is_last_resort = false;

    std::string after_precompiled{}; ///< A file of `Report::lost_pragmas`, to be read after `precompiled`.
    bool names_own_headers = false;  ///< This prefix names headers by their paths: see `Traits::precompiles_by_path`.
    bool lists_passes = false;       ///< Asked only of nvcc: print the commands of its passes, and run none.
    /// What a driver puts around the flags, when it hands this job to its host compiler.
    Strings first_flags{};
    Strings last_flags{};
    /// The `Report::handover_witness` of the module's last failure under this compiler, if another then built it.
    std::string handover_witness{};
};

enum class LinkProduct {
    shared_module,
    device_object, ///< Resolves relocatable device code, for a host link that follows.
    device_image,
    probe, ///< A shared module with no support libraries, whose symbols are resolved on loading.
};

struct LinkJob {
    LinkProduct product = LinkProduct::shared_module;
    Strings objects{};
    std::string folder{};
    std::string work{};
    bool needs_cxx_library = true; ///< As any of the objects' Reports said.
};

struct Diagnostic {
    bool error = false;
    Location location{};
    std::string message{};
    std::vector<Location> context{}; ///< Includers and instantiations that led there.
};

struct KernelParameter {
    std::size_t size = 0;
    Argument::Type type = Argument::Type::other; ///< `integer` may stand for a pointer.
    /// What a pointer or a buffer points to, where that is known.
    Argument::Type pointee = Argument::Type::other;
    std::size_t pointee_size = 0;
};

struct KernelEntry {
    std::string symbol{};
    std::string alias{}; ///< Its name in `CompileJob::kernels`, if it was asked for there.
    std::vector<KernelParameter> parameters{};
};

struct Report {
    std::string text{}; ///< What was printed for the user, without kbuild's own bookkeeping.
    std::vector<Diagnostic> diagnostics{};
    std::string help{}; ///< For a failure whose remedy is known.

    /// Every file read. Where kbuild cannot observe the step, an empty list keeps the result out of the cache.
    Strings read{};
    /// These too serve only where it cannot: paths tried and not found, and the folders searched for includes.
    Strings missed{};
    Strings search_dirs{};    ///< For includes, in order.
    Strings unordered_dirs{}; ///< That may be searched at any point, or would be if they existed.

    std::vector<KernelEntry> kernels{};
    std::string handover{};              ///< Why another compiler should try this failed source.
    bool handover_repeats_error = false; ///< That reason is only the first error, in other words.
    /// What the failure rested on, in the Compiler's own form. Given this back, it may hand over without compiling.
    std::string handover_witness{};
    bool precompiled_refused = false;
    /// For a prefix survey: how many of its first `#include` lines can be precompiled without changing the result.
    std::size_t precompilable_lines = 0;
    bool needs_cxx_library = true; ///< False lets the link skip reading it, which halves a small one's time.
    std::string producer{};        ///< For a portable object: what it says of the compiler and options that made it.

    // A prefix survey may also fill in these.
    std::string obstacle{};     ///< Why the next line cannot be precompiled, as in "leaves a pragma in force".
    std::string text_digest{};  ///< Of the preprocessed lines. Modules for which it is the same can share one header.
    std::string lost_pragmas{}; ///< Those that the lines leave in force, and that a precompiled header forgets.
};

struct Traits {
    std::string name{};
    std::string dialect{}; ///< Which raw flags it takes.
    std::vector<Language> languages{};
    Strings toolkit_programs{}; ///< Patterns for its program under a toolkit's root.
    Strings variables{};        ///< Environment variables that change its output.
    Strings path_variables{};   ///< The same, for lists of folders.
    bool needs_host = false;
    bool device_only = false;         ///< It builds device modules alone, and links nothing.
    bool plain_work = false;          ///< Its work folder's path may hold only letters, digits and "_./-".
    std::string runtime_library{};    ///< A Library that its objects need.
    std::string precompiled_suffix{}; ///< Empty: it makes no precompiled headers.
    bool precompiles_by_path = false; ///< It can use one that names by path what the source names as beside it.
    std::map<std::string, std::string> headers{}; ///< Headers that it lacks: name and text.
    bool launchable = false;                      ///< `compiler.launcher` can take its compiles to another machine.
    /// After a precompiled header it reads the source's first includes again, so they are surveyed beforehand.
    bool rereads_prefix = false;
    std::string device_runtime_library{}; ///< A Library that its relocatable device code may need.
    bool joins_sources = false;           ///< One step compiles all of a device module's sources, as one text.
    std::string link_separator{};         ///< The word that must come before link flags on its command line, if any.
};

/// A family of compilers. It holds no state, and is called from many threads.
class KBUILD_API Compiler {
public:
    virtual ~Compiler() = default;

    [[nodiscard]] virtual const Traits& traits() const = 0;

    /// Steps that reveal what `candidate` is. They run side by side.
    [[nodiscard]] virtual std::vector<Step> probe(const Tool& candidate, const Target& target,
                                                  const std::string& work) const = 0;
    /// Reads their outputs into `candidate`.
    [[nodiscard]] virtual Recognition recognise(Tool& candidate, const std::vector<Output>& outputs) const = 0;

    /// A Usage alone, as `kbuild flags` prints it.
    [[nodiscard]] virtual LibraryFlags spell(const Usage& usage, const Target& target) const = 0;
    /// The flags that compile `language` with these settings. A compiler that needs a host forwards its host's.
    [[nodiscard]] virtual Strings code_flags(const Tool& tool, const Settings& settings, Language language) const = 0;

    [[nodiscard]] virtual Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const = 0;
    [[nodiscard]] virtual Step link(const Tool& tool, const Settings& settings, const LinkJob& job) const = 0;
    [[nodiscard]] virtual Report read(const Tool& tool, const Step& step, const Output& output) const = 0;
};

/// GCC, Clang, MSVC, NVRTC, NVCC, and the compilers of OpenCL's drivers.
KBUILD_API const std::vector<std::shared_ptr<const Compiler>>& bundled_compilers();

/// The command as a POSIX shell would take it.
KBUILD_API std::string to_shell(const Command& command);
KBUILD_API std::string to_shell(const Strings& words);

} // namespace kbuild
