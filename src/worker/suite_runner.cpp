#include "worker/suite_runner.hpp"

#include "config/module_file.hpp"

#include "suite.hpp"

namespace kbuild {
namespace {

class BundledSuite final : public SuiteRunner {
public:
    void run(const CheckJob& job, const check::Harness& harness, const Session& session) override {
        check::Context(harness).enter(
            [&](check::Context& context) { suite::run(job.suite, job.bench, context, session); });
    }

    double limit_seconds(const Session& session, const Device& device, TestDevice& memory, const Timer& timer,
                         const Timing& work) override {
        if (!suite_module_for("limits", device.backend)) {
            return 0;
        }
        if (!limits_) {
            limits_.emplace(session, device.backend != host_backend, memory.stream());
        }
        constexpr std::size_t spare_bytes = 4096;
        const std::size_t size = static_cast<std::size_t>(work.bytes) + spare_bytes;
        const std::shared_ptr<void> block(memory.allocate(size), [&](void* address) { memory.release(address); });
        memory.fill(block.get(), 0, size);
        return limits_->seconds_for(block.get(), work.bytes, work.flops, timer);
    }

private:
    std::optional<suite::Limits> limits_;
};

} // namespace

std::unique_ptr<SuiteRunner> make_suite_runner() { return std::make_unique<BundledSuite>(); }

} // namespace kbuild
