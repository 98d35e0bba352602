#include "backends/cpu/cpu.hpp"

#include "platform/dynamic_library.hpp"
#include "platform/host.hpp"
#include "platform/unloading.hpp"
#include "runtime/preloads.hpp"
#include "toolchains/formats/loading.hpp"
#include "toolchains/toolchains.hpp"

#include <cstring>

namespace kbuild {
namespace {

/// Gives the loader's message without the module's path in the cache, and with a C++ name as its source has it.
std::string readable_load_error(const std::string& message, const std::string& path) {
    std::string error = replace_all(message, path + ": ", "");
    constexpr std::string_view undefined = "undefined symbol: ";
    const std::size_t at = error.find(undefined);
    if (at == std::string::npos) {
        return error;
    }
    const std::size_t name = at + undefined.size();
    return error.substr(0, name) + demangle(error.substr(name));
}

class SharedLibraryCode final : public LoadedCode {
public:
    explicit SharedLibraryCode(const Artifact& artifact) : library_(artifact.path.string()) {
        if (!library_) {
            const std::string error = readable_load_error(library_.error(), artifact.path.string());
            throw Error(Fault::failure, "module " + in_quotes(artifact.name) + " cannot be loaded: " + error,
                        help_for_loading(error));
        }
    }
    SharedLibraryCode(const SharedLibraryCode&) = delete;
    SharedLibraryCode& operator=(const SharedLibraryCode&) = delete;
    ~SharedLibraryCode() override { keep_what_may_be_in_use(library_, known_imports()); }

    [[nodiscard]] void* symbol(const std::string& name) const override { return library_.symbol(name); }

private:
    DynamicLibrary library_;
};

class HostMemory final : public TestDevice {
public:
    void* allocate(std::size_t bytes) override {
        void* address = operator new(bytes, alignment, std::nothrow);
        if (address == nullptr) {
            throw Error(Fault::failure, "there is no room for " + std::to_string(bytes) + " bytes");
        }
        return address;
    }
    void release(void* address) noexcept override { operator delete(address, alignment); }
    void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
    void fill(void* to, unsigned char byte, std::size_t bytes) override { std::memset(to, byte, bytes); }

private:
    static constexpr std::align_val_t alignment{256};
};

class CpuBackend final : public Backend {
public:
    [[nodiscard]] const BackendTraits& traits() const override {
        static const BackendTraits traits{.name = host_backend,
                                          .title = "CPU",
                                          .languages = {{.language = Language::c,
                                                         .name = "c",
                                                         .title = "C",
                                                         .suffixes = {".c"},
                                                         .has_host_code = true,
                                                         .flags_variable = "CFLAGS",
                                                         .cmake_name = "C",
                                                         .meson_name = "c"},
                                                        {.language = Language::cxx,
                                                         .name = "cxx",
                                                         .title = "C++",
                                                         .suffixes = {".cpp", ".cc", ".cxx", ".c++", ".C"},
                                                         .has_host_code = true,
                                                         .flags_variable = "CXXFLAGS",
                                                         .cmake_name = "CXX",
                                                         .meson_name = "cpp"}},
                                          .setting_variables = {{"compiler.c", "CC"}, {"compiler.cxx", "CXX"}},
                                          .check_program = {worker_program}};
        return traits;
    }

    [[nodiscard]] const Devices& devices() const override {
        static const Devices devices{.list = {{.backend = host_backend, .arch = host::arch()}}};
        return devices;
    }

    [[nodiscard]] std::shared_ptr<const LoadedCode> load(const Artifact& artifact) const override {
        demand_preloads(artifact);
        return std::make_shared<const SharedLibraryCode>(artifact);
    }

    [[nodiscard]] std::unique_ptr<TestDevice> open(const Device& /*device*/) const override {
        return std::make_unique<HostMemory>();
    }
};

} // namespace

std::shared_ptr<const Backend> make_cpu_backend() { return std::make_shared<CpuBackend>(); }

} // namespace kbuild
