// A back end from outside kbuild. Its one device is a loop on the host, which calls a kernel for each item of the grid.
//
// Its language is C in files that end in .lane. Such a file defines one kernel:
//
//     void map(unsigned item, unsigned n, const float* x, float* y);
#pragma once

#include <kbuild/backend.hpp>

#include <dlfcn.h>

#include <cstring>

namespace lanes {

inline constexpr kbuild::Language language{100};

/// Builds a .lane file to a shared library, with the system's C compiler. kbuild sees for itself which files that
/// reads.
class Compiler final : public kbuild::Compiler {
public:
    [[nodiscard]] const kbuild::Traits& traits() const override { return traits_; }

    [[nodiscard]] std::vector<kbuild::Step> probe(const kbuild::Tool& candidate, const kbuild::Target& /*target*/,
                                                  const std::string& work) const override {
        return {{.command = {{candidate.program, "-dumpversion"}, work}}};
    }

    [[nodiscard]] kbuild::Recognition recognise(kbuild::Tool& candidate,
                                                const std::vector<kbuild::Output>& outputs) const override {
        const kbuild::Output& output = outputs.front();
        candidate.version = output.out.substr(0, output.out.find('\n'));
        return {.mine = output.succeeded()};
    }

    [[nodiscard]] kbuild::LibraryFlags spell(const kbuild::Usage& usage,
                                             const kbuild::Target& /*target*/) const override {
        kbuild::LibraryFlags flags;
        for (const std::string& folder : usage.include_dirs) {
            flags.compile.push_back("-I" + folder);
        }
        for (const auto& [name, value] : usage.defines) {
            flags.compile.push_back("-D" + name + "=" + value);
        }
        // These are what a module or a profile gives as `flags.lanes`.
        if (const auto raw = usage.flags.find(traits_.dialect); raw != usage.flags.end()) {
            flags.compile.insert(flags.compile.end(), raw->second.begin(), raw->second.end());
        }
        return flags;
    }

    [[nodiscard]] kbuild::Strings code_flags(const kbuild::Tool& /*tool*/, const kbuild::Settings& settings,
                                             kbuild::Language /*language*/) const override {
        return spell(settings.usage, settings.target).compile;
    }

    [[nodiscard]] kbuild::Step compile(const kbuild::Tool& tool, const kbuild::Settings& settings,
                                       const kbuild::CompileJob& job) const override {
        const std::string output = job.work + "/kernel.so";
        kbuild::Strings argv{tool.program, "-O2", "-shared", "-fPIC", "-o", output, "-xc", job.source};
        for (const std::string& flag : code_flags(tool, settings, language)) {
            argv.push_back(flag);
        }
        return {.command = {argv, job.folder}, .output = output};
    }

    [[nodiscard]] kbuild::Step link(const kbuild::Tool& /*tool*/, const kbuild::Settings& /*settings*/,
                                    const kbuild::LinkJob& /*job*/) const override {
        return {.declined = "a module is one .lane file"};
    }

    /// kbuild checks the arguments of each launch against the parameters that are reported here.
    [[nodiscard]] kbuild::Report read(const kbuild::Tool& /*tool*/, const kbuild::Step& /*step*/,
                                      const kbuild::Output& output) const override {
        using Type = kbuild::Argument::Type;
        const kbuild::KernelParameter count{sizeof(unsigned), Type::integer};
        const kbuild::KernelParameter floats{sizeof(float*), Type::pointer, Type::real, sizeof(float)};
        return {.text = output.err, .kernels = {{.symbol = "map", .parameters = {count, floats, floats}}}};
    }

private:
    kbuild::Traits traits_{.name = "lanes", .dialect = "lanes", .languages = {language}, .device_only = true};
};

class Kernel final : public kbuild::LoadedKernel {
public:
    using Function = void (*)(unsigned, unsigned, const float*, float*);

    explicit Kernel(Function function) : function_(function) {}

    void launch(const kbuild::Launch& shape, std::span<const kbuild::Argument> arguments) const override {
        const auto n = value_of<unsigned>(arguments[0]);
        const auto* x = value_of<const float*>(arguments[1]);
        auto* y = value_of<float*>(arguments[2]);
        for (unsigned item = 0; item < shape.grid.x * shape.block.x; ++item) {
            function_(item, n, x, y);
        }
    }

private:
    template <class T> static T value_of(const kbuild::Argument& argument) {
        return *static_cast<const T*>(argument.value);
    }

    Function function_;
};

class Code final : public kbuild::LoadedCode {
public:
    explicit Code(const kbuild::Artifact& artifact) : library_(dlopen(artifact.path.c_str(), RTLD_NOW)) {
        if (library_ == nullptr) {
            throw kbuild::Error(kbuild::Fault::failure, artifact.name + " cannot be loaded: " + dlerror());
        }
    }
    Code(const Code&) = delete;
    Code& operator=(const Code&) = delete;
    ~Code() override { dlclose(library_); }

    [[nodiscard]] std::unique_ptr<const kbuild::LoadedKernel> kernel(const kbuild::KernelEntry& entry,
                                                                     const std::string& name) const override {
        void* address = dlsym(library_, entry.symbol.c_str());
        if (address == nullptr) {
            throw kbuild::Error(kbuild::Fault::failure, "the source does not define " + name);
        }
        return std::make_unique<const Kernel>(reinterpret_cast<Kernel::Function>(address));
    }

private:
    void* library_;
};

/// The memory that checks use.
class Memory final : public kbuild::TestDevice {
public:
    void* allocate(std::size_t bytes) override { return operator new(bytes, alignment); }
    void release(void* address) noexcept override { operator delete(address, alignment); }
    void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
    void fill(void* to, unsigned char byte, std::size_t bytes) override { std::memset(to, byte, bytes); }

private:
    static constexpr std::align_val_t alignment{256};
};

class Backend final : public kbuild::Backend {
public:
    /// Checks run in a new process of `program`, whose `main` must call `kbuild::serve_check`.
    explicit Backend(const std::string& program)
        : traits_{.name = "lanes",
                  .title = "Lanes",
                  .languages = {{.language = language, .name = "lanes", .title = "Lanes", .suffixes = {".lane"}}},
                  .program = "cc",
                  .check_program = {program}} {}

    [[nodiscard]] const kbuild::BackendTraits& traits() const override { return traits_; }
    [[nodiscard]] const kbuild::Devices& devices() const override { return devices_; }

    [[nodiscard]] std::shared_ptr<const kbuild::LoadedCode> load(const kbuild::Artifact& artifact) const override {
        return std::make_shared<const Code>(artifact);
    }
    [[nodiscard]] std::unique_ptr<kbuild::TestDevice> open(const kbuild::Device& /*device*/) const override {
        return std::make_unique<Memory>();
    }

private:
    kbuild::BackendTraits traits_;
    kbuild::Devices devices_{.list = {{.backend = "lanes", .name = "a loop", .arch = "loop", .driver = "1"}}};
};

} // namespace lanes
