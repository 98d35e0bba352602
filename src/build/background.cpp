#include "build/background.hpp"

#include <thread>

namespace kbuild {
namespace {

constexpr std::chrono::milliseconds watching_period(20);
/// A job that was told to stop is given this long to do so.
constexpr Time longest_stop = 2 * second;

bool is_running(const std::string& ticket) {
    return stamp_of(ticket).exists() && !FileLock(ticket, /*shared=*/false).try_lock();
}

Strings tickets_in(const std::string& folder) {
    Strings tickets;
    for (const std::string& name : list_folder(folder)) {
        tickets.push_back(path_in(folder, name));
    }
    return tickets;
}

void stop_job(const std::string& ticket) {
    if (!stamp_of(ticket).exists()) {
        return;
    }
    const FileLock lock(ticket, /*shared=*/false);
    remove_file(ticket);
    for (const Time end = now() + longest_stop; !lock.try_lock() && now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

} // namespace

void wait_for_background_jobs(Cache& cache) {
    for (const std::string& ticket : tickets_in(cache.writable().tickets_folder())) {
        while (is_running(ticket)) {
            cache.pause(watching_period.count() * millisecond);
        }
    }
}

void stop_background_jobs(const Store& store) { std::ranges::for_each(tickets_in(store.tickets_folder()), stop_job); }

std::size_t count_other_jobs(const std::string& ticket) {
    const auto is_other_job = [&](const std::string& other) { return other != ticket && is_running(other); };
    return static_cast<std::size_t>(std::ranges::count_if(tickets_in(parent_of(ticket)), is_other_job));
}

BackgroundWatch::~BackgroundWatch() {
    closing_.request();
    // The child of a fork has none of the threads, so the wait has a limit.
    for (const std::future<void>& watcher : watchers_) {
        watcher.wait_for(std::chrono::nanoseconds(longest_stop));
    }
}

void BackgroundWatch::watch(const std::string& ticket, const Cancellation& cancellation) {
    std::packaged_task<void()> task([ticket, cancellation, closing = closing_] {
        while (!cancellation.is_requested() && !closing.requested() && is_running(ticket)) {
            std::this_thread::sleep_for(watching_period / 4);
        }
        if (cancellation.is_requested()) {
            stop_job(ticket);
        }
    });
    const std::lock_guard guard(mutex_);
    std::erase_if(watchers_, [](const std::future<void>& watcher) {
        return watcher.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    watchers_.push_back(task.get_future());
    std::thread(std::move(task)).detach();
}

Background::~Background() {
    if (processes_.cancellation().is_requested()) {
        std::ranges::for_each(tickets_, stop_job);
        return;
    }
    for (const std::string& order : put_off_) {
        start(order);
    }
}

bool Background::can_run(const Tool& tool) {
    const auto is_its_compiler = [&](const auto& compiler) { return compiler.get() == tool.compiler; };
    return host::os() != "windows" && std::ranges::any_of(bundled_compilers(), is_its_compiler);
}

void Background::start(const std::string& order) noexcept try {
    const Store& store = cache_.writable();
    const std::string ticket = path_in(store.tickets_folder(), digest_of(order).hex());
    if (is_running(ticket) || count_other_jobs(ticket) >= most_jobs) {
        return;
    }
    const Work work = store.work();
    const std::string file = work.path() + "/job";
    write_file(file, describe_job_(ticket, order));
    {
        const std::lock_guard guard(mutex_);
        tickets_.push_back(ticket);
    }
    processes_.run(Command{.argv = {worker_program, precompile_task, file}}, {});
    watch_.watch(ticket, processes_.cancellation());
} catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
}

void Background::start_after_request(const std::string& order) {
    const std::lock_guard guard(mutex_);
    if (put_off_.size() < most_jobs) {
        append_new(put_off_, {order});
    }
}

} // namespace kbuild
