#include "worker/precompile_task.hpp"

#include "build/precompile.hpp"
#include "platform/self.hpp"
#include "session/background_job.hpp"
#include "session/request_scope.hpp"

#include <thread>

namespace kbuild {
namespace {

constexpr std::chrono::milliseconds ticket_period(10);

/// A ticket that was removed may since have been made again for another job.
bool is_same_ticket(const std::string& ticket, const Stamp& taken) {
    const Stamp stamp = stamp_of(ticket);
    return stamp.exists() && stamp.inode == taken.inode;
}

void cancel_without_ticket(const std::string& ticket, const Stamp& taken, const Cancel& cancel) {
    std::thread([ticket, taken, cancel] {
        while (is_same_ticket(ticket, taken)) {
            std::this_thread::sleep_for(ticket_period);
        }
        cancel.request();
    }).detach();
}

void make_headers(const BackgroundJob& job, const Cancel& cancel) {
    SessionState state({.profile = job.profile, .settings = job.settings, .cancel = cancel}, job.vocabulary);
    auto order = from_bytes<HeaderOrder>(job.order);
    for (const auto& compiler : bundled_compilers()) {
        if (compiler->traits().name == order.job.tool.family) {
            order.job.tool.compiler = compiler.get();
        }
    }
    RequestScope scope(state, order.job.job.folder);
    const PrecompiledHeaders headers(scope.builder, order.job);
    headers.make(order.wanted, order.all);
    scope.trim_cache("");
    // Once a file's stamp has settled, looking it up here spares the next build from reading it all.
    scope.cache.pause(2 * stamp_of(job.ticket).resolution());
    headers.refuse_evicted(order.wanted);
}

} // namespace

int run_precompile_task(const Strings& argv) {
    const auto job = from_bytes<BackgroundJob>(read_file(argv.at(2)));
    const FileLock ticket(job.ticket, job.is_shared);
    if (!ticket.try_lock()) {
        return 0;
    }
    const Stamp taken = stamp_of(job.ticket);
    const Cancel cancel;
    try {
        if (count_other_jobs(job.ticket) < Background::most_jobs) {
            self::continue_in_background();
            self::cancel_on_interrupt(cancel);
            cancel_without_ticket(job.ticket, taken, cancel);
            make_headers(job, cancel);
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): nobody listens, and a later build orders it again
    }
    if (is_same_ticket(job.ticket, taken)) {
        remove_file(job.ticket);
    }
    return 0;
}

} // namespace kbuild
