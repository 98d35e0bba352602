// The worker's side of <kbuild/harness.hpp>.
#include "worker/check_task.hpp"

#include "platform/self.hpp"
#include "verify/remote_builds.hpp"
#include "worker/device.hpp"

#include "suite.hpp"

namespace kbuild {
namespace {

using Send = std::function<void(const Message&)>;

void open_host(const std::string& path) {
    DynamicLibrary library(path, DynamicLibrary::Scope::global);
    if (!library) {
        throw Error(Fault::failure, "the module's host cannot be loaded: " + library.error());
    }
    library.keep();
}

class Examiner {
public:
    Examiner(const CheckJob& job, const Session& session, Send send)
        : job_(job), session_(session), send_(std::move(send)),
          device_(job.gpu < 0 ? nullptr : session.state()->driver(), job.gpu) {
        std::ranges::for_each(job.hosts, open_host);
        if (!job.module.empty()) {
            const Artifact artifact{job.name, job.kind, job.module};
            module_.emplace(artifact, session.state()->code_of(artifact, job.kernels));
        }
    }

    void run() {
        const check::Harness harness = table();
        if (!job_.check.empty()) {
            const Artifact artifact{job_.name + "'s check", Kind::shared, job_.check};
            check_.emplace(artifact);
            auto* entry = check_->library->function<void(const check::Harness*)>("kbuild_check");
            if (entry == nullptr) {
                throw Error(Fault::failure, "the check has no entry point",
                            "open it with KBUILD_CHECK(t), from <kbuild/check.hpp>");
            }
            entry(&harness);
        } else if (!job_.suite.empty()) {
            check::Context(harness).enter(
                [&](check::Context& context) { suite::run(job_.suite, job_.bench, context, session_); });
        }
    }

private:
    /// Exceptions stop here: the check may have been built with another C++ library.
    template <class Work> static const char* guarded(void* self, const Work& work) {
        Examiner& examiner = *static_cast<Examiner*>(self);
        thread_local std::string failure;
        try {
            work(examiner);
            return nullptr;
        } catch (const std::exception& error) {
            failure = error.what();
            return failure.c_str();
        }
    }

    check::Harness table() {
        return {
            this,
            job_.gpu >= 0,
            job_.full,
            job_.seed,
            device_.stream(),
            [](void* self, const char* name) { return static_cast<Examiner*>(self)->begin(name); },
            [](void* self, const char* failure, double error, std::uint64_t comparisons, std::uint64_t values) {
                static_cast<Examiner*>(self)->end(failure, error, comparisons, values);
            },
            [](void* self, std::size_t bytes, void** address) {
                return guarded(self, [&](Examiner& its) { *address = its.device_.allocate(bytes); });
            },
            [](void* self, void* address) { static_cast<Examiner*>(self)->device_.release(address); },
            [](void* self, void* to, const void* from, std::size_t bytes) {
                return guarded(self, [&](Examiner& its) { its.device_.copy(to, from, bytes); });
            },
            [](void* self, void* to, unsigned char byte, std::size_t bytes) {
                return guarded(self, [&](Examiner& its) { its.device_.fill(to, byte, bytes); });
            },
            [](void* self) { return guarded(self, [](Examiner& its) { its.device_.finish(); }); },
            [](void* self, const char* name, const char* signature, void** address) {
                return guarded(self, [&](Examiner& its) { *address = its.symbol(name, signature); });
            },
            [](void* self, const char* name, const Launch* shape, const Argument* arguments, std::size_t count) {
                return guarded(self, [&](Examiner& its) {
                    its.module_.value().kernel(name).launch_with(*shape, {arguments, count});
                });
            },
            [](void* self, void (*work)(void*), void* argument, double bytes, double flops) {
                return guarded(self, [&](Examiner& its) { its.time([&] { work(argument); }, bytes, flops); });
            },
        };
    }

    bool begin(const std::string& name) {
        const bool wanted = contains(name, job_.only_case);
        if (wanted) {
            timed_ = false;
            send_({Message::Type::began, name});
        }
        return wanted;
    }

    void end(const char* failure, double error, std::uint64_t comparisons, std::uint64_t values) const {
        if (failure != nullptr) {
            send_({Message::Type::failed, failure, error});
        } else if (values > 0 || timed_) {
            send_({Message::Type::passed, "", error});
        } else if (comparisons > 0) {
            send_({Message::Type::passed_empty});
        } else {
            send_({Message::Type::failed, "this case compares nothing, so it could not fail"});
        }
    }

    /// C functions cannot record a signature, and are taken on trust.
    void* symbol(const std::string& name, const char* signature) const {
        const Module& module = module_.value();
        return signature != nullptr && module.is_marked(name) ? module.checked_symbol(name, signature)
                                                              : module.symbol(name);
    }

    void time(const std::function<void()>& work, double bytes, double flops) {
        if (job_.bench) {
            if (!limits_) {
                limits_.emplace(session_, job_.gpu >= 0, device_.stream());
            }
            const auto timer = [&](const std::function<void()>& one) { return device_.time(one); };
            const auto size = static_cast<std::size_t>(bytes) + 4096;
            const std::shared_ptr<void> memory(device_.allocate(size),
                                               [this](void* address) { device_.release(address); });
            device_.fill(memory.get(), 0, size);
            send_({Message::Type::timed,
                   "",
                   0,
                   {"", timer(work), bytes, flops, limits_->seconds_for(memory.get(), bytes, flops, timer)}});
            timed_ = true;
        }
    }

    const CheckJob& job_;
    const Session& session_;
    Send send_;
    TestDevice device_;
    std::optional<Module> module_;
    std::optional<Module::Code> check_;
    std::optional<suite::Limits> limits_;
    bool timed_ = false;
};

} // namespace

int run_check(const std::string& job_file) {
    const std::string bytes = read_file(job_file);
    if (from_bytes<std::uint32_t>(bytes) != protocol_version) {
        throw Error(Fault::usage, "target.worker is of another release of kbuild: build it again");
    }
    const auto job = from_bytes<CheckJob>(std::string_view(bytes).substr(sizeof protocol_version));
    const auto write = self::take_standard_output();
    std::mutex sending;
    const Send send = [&](const Message& message) {
        const std::lock_guard guard(sending);
        write(frame(message));
    };
    Options options{job.profile, job.settings, job.jobs, job.no_compile};
    options.libraries = job.libraries;
    options.on_event = [&](const Event& event) {
        if (event.type != Event::Type::command) {
            send({event.type == Event::Type::progress ? Message::Type::building
                  : event.type == Event::Type::note   ? Message::Type::note
                                                      : Message::Type::loaded,
                  event.text});
        }
    };
    if (job.report_builds) {
        options.on_module = [&](const Spec& spec) { send(built_message(spec)); };
    }
    self::cancel_on_interrupt(options.cancel);
    // Starts the clock, which also limits a module that hangs as it is loaded.
    send({Message::Type::loaded});
    try {
        const Session session(std::move(options));
        if (job.builds_remotely) {
            build_remotely(session, parent_of(job_file), send);
        }
        Examiner(job, session, send).run();
    } catch (const GpuBusy&) {
        send({Message::Type::gpu_busy});
    } catch (const Error& error) {
        send({Message::Type::failed, error.what()});
    }
    send({Message::Type::finished});
    return 0;
}

} // namespace kbuild
