#include "verify/check_runner.hpp"

#include "build/process_runner.hpp"
#include "platform/dynamic_library.hpp"
#include "platform/self.hpp"
#include "verify/remote_builds.hpp"

#include <cstdio>
#include <cstdlib>
#include <numeric>

namespace kbuild {
namespace {

using SendMessage = std::function<void(const Message&)>;

void open_host_library(const std::string& path) {
    DynamicLibrary library(path, DynamicLibrary::Scope::global);
    if (!library) {
        throw Error(Fault::failure, "the module's host cannot be loaded: " + library.error());
    }
    library.keep();
}

/// Gives the median time of one call, when many are made back to back.
double median_seconds(TestDevice& device, const std::function<void()>& work) {
    constexpr std::size_t most_calls = 100000;
    constexpr double shortest_batch = 0.004;
    constexpr std::size_t batches = 7;
    const auto batch = [&](std::size_t calls) {
        return device.seconds_of([&] {
            for (std::size_t call = 0; call < calls; ++call) {
                work();
            }
        });
    };
    batch(1);
    std::size_t calls = 1;
    while (calls < most_calls && batch(calls) < shortest_batch) {
        calls *= 2;
    }
    std::vector<double> times(batches);
    std::ranges::generate(times, [&] { return batch(calls) / static_cast<double>(calls); });
    std::ranges::sort(times);
    return times[batches / 2];
}

class CheckRunner {
public:
    CheckRunner(const CheckJob& job, const Session& session, TestDevice& device, SuiteRunner* suite, SendMessage send)
        : job_(job), session_(session), device_(device), suite_(suite), send_(std::move(send)), share_(job.share) {
        std::ranges::for_each(job.hosts, open_host_library);
        if (!job.module.empty()) {
            const Artifact artifact{
                .name = job.name, .kind = job.kind, .path = job.module, .backend = job.device.backend};
            module_.emplace(artifact, state_of(session).code_of(artifact, job.kernels));
        }
    }

    void run() {
        const check::Harness harness = make_harness();
        if (!job_.check.empty()) {
            run_users_check(harness);
        } else if (!job_.suite.empty()) {
            suite_->run(job_, harness, session_);
        } else if (job_.is_probe) {
            run_probe();
        }
    }

private:
    void run_users_check(const check::Harness& harness) {
        check_ = state_of(session_).code_of({.name = job_.name + "'s check", .path = job_.check}, {});
        auto* entry = reinterpret_cast<void (*)(const check::Harness*)>(check_->loaded->symbol("kbuild_check"));
        if (entry == nullptr) {
            throw Error(Fault::failure, "the check has no entry point",
                        "open it with KBUILD_CHECK(t), from <kbuild/check.hpp>");
        }
        entry(&harness);
    }

    /// The least that proves a device: see `BackendTraits::probe`.
    void run_probe() {
        constexpr unsigned blocks = 16;
        constexpr unsigned threads = 64;
        std::vector<unsigned> expected(std::size_t{blocks} * threads);
        std::iota(expected.begin(), expected.end(), 0U);
        std::vector<unsigned> found(expected.size());
        const std::size_t bytes = found.size() * sizeof(unsigned);

        begin("launch");
        auto* numbers = static_cast<unsigned*>(device_.allocate(bytes));
        device_.fill(numbers, 0xFF, bytes);
        const std::array arguments{Argument::of(numbers)};
        device_.launch(module_.value().kernel("count"),
                       {.grid = {blocks}, .block = {threads}, .stream = device_.stream()}, arguments);
        device_.finish();
        device_.copy(found.data(), numbers, bytes);
        device_.release(numbers);
        end(found == expected ? nullptr : "a small kernel gave wrong numbers", 0, 1, found.size());
    }

    /// Exceptions stop here: the check may have been built with another C++ library.
    template <class Work> static const char* guarded(void* self, const Work& work) {
        thread_local std::string failure;
        try {
            work(*static_cast<CheckRunner*>(self));
            return nullptr;
        } catch (const std::exception& error) {
            failure = error.what();
            return failure.c_str();
        }
    }

    check::Harness make_harness() {
        check::Harness harness{};
        harness.self = this;
        harness.gpu = job_.device.backend != host_backend;
        harness.full = job_.full;
        harness.seed = job_.seed;
        harness.stream = device_.stream();
        harness.begin = [](void* self, const char* name) { return static_cast<CheckRunner*>(self)->begin(name); };
        harness.end = [](void* self, const char* failure, double error, std::uint64_t comparisons,
                         std::uint64_t values) {
            static_cast<CheckRunner*>(self)->end(failure, error, comparisons, values);
        };
        harness.begin_part = [](void* self) { return static_cast<CheckRunner*>(self)->begin_part(); };
        harness.end_part = [](void* self) { static_cast<CheckRunner*>(self)->share_.end_part(); };
        harness.symbol = [](void* self, const char* name, const char* signature, void** address) {
            return guarded(self, [&](CheckRunner& runner) { *address = runner.symbol(name, signature); });
        };
        harness.launch = [](void* self, const char* name, const Launch* shape, const Argument* arguments,
                            std::size_t count) {
            return guarded(self, [&](CheckRunner& runner) {
                runner.device_.launch(runner.kernel(name), *shape, {arguments, count});
            });
        };
        harness.time = [](void* self, void (*work)(void*), void* argument, double bytes, double flops) {
            return guarded(self, [&](CheckRunner& runner) { runner.time([&] { work(argument); }, bytes, flops); });
        };
        add_memory_functions(harness);
        return harness;
    }

    static void add_memory_functions(check::Harness& harness) {
        harness.allocate = [](void* self, std::size_t bytes, void** address) {
            return guarded(self, [&](CheckRunner& runner) { *address = runner.device_.allocate(bytes); });
        };
        harness.release = [](void* self, void* address) { static_cast<CheckRunner*>(self)->device_.release(address); };
        harness.copy = [](void* self, void* to, const void* from, std::size_t bytes) {
            return guarded(self, [&](CheckRunner& runner) {
                if (bytes > 0) {
                    runner.device_.copy(to, from, bytes);
                }
            });
        };
        harness.fill = [](void* self, void* to, unsigned char byte, std::size_t bytes) {
            return guarded(self, [&](CheckRunner& runner) {
                if (bytes > 0) {
                    runner.device_.fill(to, byte, bytes);
                }
            });
        };
        harness.finish = [](void* self) { return guarded(self, [](CheckRunner& runner) { runner.device_.finish(); }); };
    }

    bool begin_part() {
        send_({Message::Type::reached_part});
        return share_.begin_part();
    }

    bool begin(const std::string& name) {
        const bool is_wanted = share_.admits_case() && contains(name, job_.only_case);
        if (is_wanted) {
            was_timed_ = false;
            send_({Message::Type::began, name});
        }
        return is_wanted;
    }

    void end(const char* failure, double error, std::uint64_t comparisons, std::uint64_t values) const {
        if (failure != nullptr) {
            send_({Message::Type::failed, failure, error});
        } else if (values > 0 || was_timed_) {
            send_({Message::Type::passed, "", error});
        } else if (comparisons > 0) {
            send_({Message::Type::passed_empty});
        } else {
            send_({Message::Type::failed, "this case compares nothing, so it could not fail"});
        }
    }

    /// C functions cannot record a signature, and are taken on trust.
    [[nodiscard]] void* symbol(const std::string& name, const char* signature) const {
        const Module& module = module_.value();
        if (signature != nullptr && module.is_marked(name)) {
            return module.checked_symbol(name, signature);
        }
        return module.symbol(name);
    }

    /// A check names its kernel at each launch, and a timing must not include finding it.
    Kernel kernel(const std::string& name) {
        const std::lock_guard guard(finding_kernel_);
        Kernel& known = kernels_[name];
        if (!known) {
            known = module_.value().kernel(name);
        }
        return known;
    }

    void time(const std::function<void()>& work, double bytes, double flops) {
        if (!job_.bench) {
            return;
        }
        const Timer timer = [&](const std::function<void()>& timed) { return median_seconds(device_, timed); };
        Timing timing{.seconds = timer(work), .bytes = bytes, .flops = flops};
        if (suite_ != nullptr) {
            timing.limit_seconds = suite_->limit_seconds(session_, job_.device, device_, timer, timing);
        }
        send_({.type = Message::Type::timed, .timing = timing});
        was_timed_ = true;
    }

    const CheckJob& job_;
    const Session& session_;
    TestDevice& device_;
    SuiteRunner* suite_;
    SendMessage send_;
    ShareFilter share_;
    std::optional<Module> module_;
    std::shared_ptr<const Module::Code> check_;
    std::mutex finding_kernel_;
    std::map<std::string, Kernel> kernels_;
    bool was_timed_ = false;
};

CheckJob read_job(const std::string& job_file) {
    const std::string bytes = read_file(job_file);
    if (from_bytes<std::uint32_t>(bytes) != protocol_version) {
        throw Error(Fault::usage, "target.worker is of another release of kbuild: build it again");
    }
    return from_bytes<CheckJob>(std::string_view(bytes).substr(sizeof protocol_version));
}

void send_event(const Event& event, const SendMessage& send) {
    switch (event.type) {
    case Event::Type::progress:
        send({.type = Message::Type::building, .text = event.text, .is_compile = event.is_compile});
        break;
    case Event::Type::note:
        send({Message::Type::note, event.text});
        break;
    case Event::Type::loaded:
        send({Message::Type::loaded, event.text});
        break;
    case Event::Type::command:
    case Event::Type::step_ended:
        break;
    }
}

/// The suite builds its own modules, and so needs the parent's settings. So does measuring a device's limits.
Options options_for_job(const CheckJob& job, const SendMessage& send) {
    Options options{.profile = job.profile, .settings = job.settings, .jobs = job.jobs, .no_compile = job.no_compile};
    options.libraries = job.libraries;
    options.on_event = [&send](const Event& event) { send_event(event, send); };
    if (job.report_builds) {
        options.on_module = [&send](const Spec& spec) { send(built_message(spec)); };
    }
    return options;
}

/// This process may see other devices than its parent did, if the parent's Session has an environment of its own.
std::unique_ptr<TestDevice> open_device(const Backend& backend, const Device& wanted) {
    for (const Device& device : backend.devices().list) {
        if (device.index == wanted.index && (is_host(backend) || device.arch == wanted.arch)) {
            return backend.open(device);
        }
    }
    throw Error(Fault::failure, "the process that runs the check does not see " + wanted.id() + " as " + wanted.name,
                "give the Session the same environment as its process, as far as that chooses devices");
}

} // namespace

void run_check(const std::string& job_file, const std::vector<std::shared_ptr<const Backend>>& added_backends,
               SuiteRunner* suite) {
    self::become_disposable();
    const CheckJob job = read_job(job_file);
    const auto write = self::take_standard_output();
    std::mutex sending;
    const SendMessage send = [&](const Message& message) {
        const std::lock_guard guard(sending);
        write(frame(message));
    };
    Options options = options_for_job(job, send);
    options.backends = added_backends;
    self::cancel_on_interrupt(options.cancel);
    // This starts the parent's clock, which also limits a module that hangs as it is loaded.
    send({Message::Type::loaded});
    try {
        const Session session = Session::of_state(std::make_shared<SessionState>(std::move(options), job.vocabulary));
        if (job.builds_remotely) {
            build_remotely(state_of(session), parent_of(job_file), send);
        }
        const Backend& backend = state_of(session).registry.backend(job.device.backend);
        if (const std::unique_ptr<TestDevice> device = open_device(backend, job.device)) {
            CheckRunner(job, session, *device, suite, send).run();
        } else {
            send({Message::Type::device_busy});
        }
    } catch (const Error& error) {
        send({Message::Type::failed, error.what()});
    }
    send({Message::Type::finished});
}

void serve_check(int argc, char** argv, const std::vector<std::shared_ptr<const Backend>>& backends) {
    if (argc != 3 || std::string_view(argv[1]) != check_task) {
        return;
    }
    int status = 0;
    try {
        run_check(self::begin(argc, argv).back(), backends, nullptr);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        status = 1;
    }
    std::fflush(nullptr);
    std::_Exit(status);
}

} // namespace kbuild
