// Building a program from text. Only the worker does so.
#pragma once

#include "backends/opencl/driver.hpp"

namespace kbuild::opencl {

struct SourceBuild {
    Object program;
    int status = success;
    std::string log{};
};

/// The compiler of one device, with the context that it needs.
class SourceBuilder {
public:
    SourceBuilder(const Driver& its_driver, void* its_device)
        : driver(its_driver), device(its_device), context_(driver.make_context(device)) {}

    /// An error in the text or in the options is no fault: see `SourceBuild::status`.
    [[nodiscard]] SourceBuild build(const std::string& text, const std::string& options) const {
        int status = success;
        const char* start = text.c_str();
        Object program(driver.create_from_source(context_.get(), 1, &start, nullptr, &status), driver.release_program);
        demand(status, "making an OpenCL program");
        status = driver.build(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
        std::string log = ask_text(driver.build_info, program.get(), device, Info::build_log);
        return {std::move(program), status, std::move(log)};
    }

    const Driver& driver;
    void* const device;

private:
    Object context_;
};

} // namespace kbuild::opencl
