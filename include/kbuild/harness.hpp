// The C ABI between a check and the worker that runs it. Checks use <kbuild/check.hpp>, which wraps it.
#pragma once

#include <kbuild/launch.hpp>

#include <cstddef>
#include <cstdint>

namespace kbuild::check {

/// A function that returns a string returns null on success, or else a message that lasts until the next call.
struct Harness {
    void* self;
    bool gpu;
    bool full;
    std::uint64_t seed;
    void* stream;

    /// Starts a case and its time limit. False: the case was not asked for.
    bool (*begin)(void* self, const char* name);
    /// Ends it. `failure` is null if it passed; `error` is the largest that it measured.
    /// A comparison of an empty array counts among the `comparisons`, and adds nothing to the `values`.
    void (*end)(void* self, const char* failure, double error, std::uint64_t comparisons, std::uint64_t values);

    const char* (*allocate)(void* self, std::size_t bytes, void** address);
    void (*release)(void* self, void* address);
    const char* (*copy)(void* self, void* to, const void* from, std::size_t bytes);
    const char* (*fill)(void* self, void* to, unsigned char byte, std::size_t bytes);
    /// Waits for all queued work.
    const char* (*finish)(void* self);

    /// A null `signature` is not checked.
    const char* (*symbol)(void* self, const char* name, const char* signature, void** address);
    const char* (*launch)(void* self, const char* name, const Launch* shape, const Argument* arguments,
                          std::size_t count);

    /// Times `work`, which moves `bytes` and does `flops`, and reports it under the current case.
    const char* (*time)(void* self, void (*work)(void*), void* argument, double bytes, double flops);

    /// Starts a part, which is never inside a case or another part. False: this process does not run it.
    bool (*begin_part)(void* self);
    void (*end_part)(void* self);
};

} // namespace kbuild::check
