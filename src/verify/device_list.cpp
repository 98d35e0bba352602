#include "verify/device_list.hpp"

#include "platform/self.hpp"
#include "session/request_scope.hpp"
#include "verify/protocol.hpp"

namespace kbuild {

std::string describe_failure(const Output& output) {
    if (output.timed_out) {
        return "it did not finish";
    }
    if (output.signal != 0) {
        return "it died of " + host::signal_name(output.signal);
    }
    constexpr std::size_t longest = 200;
    return line_after(output.out, "error ").value_or(shorten(trim(output.err), longest));
}

int run_devices_task(const Strings& argv) {
    self::become_disposable();
    const Options options;
    const Devices devices = Registry(options).backend(argv.at(2)).devices();
    write_file(argv.at(3), to_bytes(devices.list, devices.absence, devices.help));
    return 0;
}

Devices list_devices_safely(SessionState& state, const Backend& backend) {
    if (backend.traits().program != worker_program) {
        return backend.devices();
    }
    RequestScope scope(state);
    const Work work = scope.cache.writable().work();
    const std::string file = work.path() + "/devices";
    const Step step{.command = {{worker_program, devices_task, backend.traits().name, file}, work.path()}};
    const Output output = scope.processes.run(step, work.path(), 60 * second);
    Devices devices;
    if (output.succeeded()) {
        read_bytes_into(read_file(file), devices.list, devices.absence, devices.help);
    } else {
        devices.absence = "a driver failed while the devices were listed: " + describe_failure(output);
        devices.help = "update or remove that driver";
    }
    return devices;
}

} // namespace kbuild
