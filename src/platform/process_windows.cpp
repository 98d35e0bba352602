// Boost.Process quotes wrongly here, and cannot stop a program's children, so this calls the system itself.
#include "platform/process.hpp"

#include "platform/system_windows.hpp"

#include <array>

namespace kbuild {
namespace {

/// Beyond this a stream's text is dropped, so that an endless talker cannot exhaust memory.
constexpr std::size_t most_output = 64U << 20U;

struct Pipe {
    Handle reading;
    Handle writing;

    Pipe() {
        std::array<HANDLE, 2> ends{};
        if (CreatePipe(ends.data(), &ends[1], nullptr, 1U << 20U) == 0) {
            throw Error(Fault::failure, "cannot make a pipe: " + error_text(GetLastError()));
        }
        reading = Handle(ends[0]);
        writing = Handle(ends[1]);
    }

    /// What has come, without waiting.
    [[nodiscard]] std::string take() const {
        DWORD count = 0;
        PeekNamedPipe(reading.get(), nullptr, 0, nullptr, &count, nullptr);
        std::string bytes(count, '\0');
        if (count == 0 || ReadFile(reading.get(), bytes.data(), count, &count, nullptr) == 0) {
            return "";
        }
        bytes.resize(count);
        return bytes;
    }
};

std::wstring environment_block(Environment environment) {
    // Without it, a program cannot even seed a random generator.
    environment.emplace("SYSTEMROOT", Variables().get("SystemRoot"));
    std::wstring block;
    for (const auto& [name, value] : Variables(std::move(environment)).all()) {
        block += wide(name + "=" + value) + L'\0';
    }
    return block;
}

/// The program to start and its command line. Nothing if the words cannot reach it unchanged.
std::optional<std::pair<std::wstring, std::wstring>> launch_of(Strings argv) {
    const std::wstring program = system_path(argv.front());
    argv.front() = narrow(program);
    if (!has(Strings{".BAT", ".CMD"}, upper(suffix_of(argv.front())))) {
        return std::pair(program, wide(windows_command_line(argv)));
    }
    // Only the shell runs a batch file. Quotes protect all but these characters from it.
    if (join(argv, "").find_first_of("\"%\r\n") != std::string::npos) {
        return std::nullopt;
    }
    for (std::string& word : argv) {
        if (word.empty() || !is_plain(word, "./-:\\")) {
            word = in_quotes(word);
        }
    }
    const std::wstring system =
        filled_by([](wchar_t* buffer, DWORD size) { return GetSystemDirectoryW(buffer, size); });
    return std::pair(system + L"\\cmd.exe", wide("cmd.exe /d /v:off /s /c " + in_quotes(join(argv, " "))));
}

/// A program and all that it starts. They end with this object, or with this process, unless they are let go.
class Child {
public:
    Child() { set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { stop(); }

    /// Returns why it cannot.
    std::string start(const Command& command, const Pipe& out, const Pipe& err) {
        auto launch = launch_of(command.argv);
        if (!launch) {
            return "a batch file cannot be given a quote, a percent sign or a line break";
        }
        const Handle nothing(CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr));
        std::array<HANDLE, 3> streams{nothing.get(), out.writing.get(), err.writing.get()};
        for (HANDLE stream : streams) {
            SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
        }
        // It inherits these three alone, whatever other threads have open.
        SIZE_T size = 0;
        InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
        std::vector<char> list(size);
        STARTUPINFOEXW startup{};
        startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
        InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams.data(),
                                  sizeof streams, nullptr, nullptr);
        startup.StartupInfo.cb = sizeof startup;
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        startup.StartupInfo.hStdInput = streams[0];
        startup.StartupInfo.hStdOutput = streams[1];
        startup.StartupInfo.hStdError = streams[2];

        DWORD flags =
            EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP;
        // A host with a console shares it, which is quicker. One without must not have a window flash up.
        if (GetConsoleCP() == 0) {
            flags |= CREATE_NO_WINDOW;
        }
        std::wstring environment = environment_block(command.environment);
        const std::wstring folder = system_path(command.folder);
        PROCESS_INFORMATION started{};
        const bool runs = CreateProcessW(launch->first.c_str(), launch->second.data(), nullptr, nullptr, TRUE, flags,
                                         environment.data(), folder.empty() ? nullptr : folder.c_str(),
                                         &startup.StartupInfo, &started) != 0;
        const DWORD code = GetLastError();
        DeleteProcThreadAttributeList(startup.lpAttributeList);
        if (!runs) {
            return error_text(code);
        }
        process_ = Handle(started.hProcess);
        AssignProcessToJobObject(job_.get(), process_.get());
        ResumeThread(Handle(started.hThread).get());
        return "";
    }

    [[nodiscard]] bool ends_within(DWORD milliseconds) const {
        return WaitForSingleObject(process_.get(), milliseconds) != WAIT_TIMEOUT;
    }
    void stop() const {
        if (process_ && !ends_within(0)) {
            TerminateJobObject(job_.get(), 1);
            TerminateProcess(process_.get(), 1);
            static_cast<void>(ends_within(10000));
        }
    }
    [[nodiscard]] std::uint64_t peak_memory() const {
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
        QueryInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits, nullptr);
        return limits.PeakJobMemoryUsed;
    }
    /// A server that it started, such as MSVC's mspdbsrv, may be serving other builds.
    DWORD let_go() const {
        set_limits(0);
        DWORD status = 1;
        GetExitCodeProcess(process_.get(), &status);
        return status;
    }

private:
    void set_limits(DWORD flags) const {
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
        limits.BasicLimitInformation.LimitFlags = flags | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    }

    Handle job_{CreateJobObjectW(nullptr, nullptr)};
    Handle process_;
};

} // namespace

std::optional<Output> run_process(const Command& command, const Supervision& supervision) {
    const Pipe out;
    const Pipe err;
    Output output;
    Child child;
    if (const std::string problem = child.start(command, out, err); !problem.empty()) {
        return Output{.status = 127, .err = "cannot start " + command.argv.front() + ": " + problem};
    }
    const auto pump = [&] {
        const std::string said = out.take();
        const std::string complained = err.take();
        if (supervision.on_output && !said.empty()) {
            supervision.on_output(said);
        } else if (output.out.size() < most_output) {
            output.out += said;
        }
        if (output.err.size() < most_output) {
            output.err += complained;
        }
        return !said.empty() || !complained.empty();
    };
    constexpr DWORD idle_milliseconds = 5;
    while (true) {
        const bool said_something = pump();
        if (child.ends_within(said_something ? 0 : idle_milliseconds)) {
            break;
        }
        if (supervision.cancelled && supervision.cancelled()) {
            throw Error(Fault::cancelled, "cancelled");
        }
        if (supervision.deadline && now() > supervision.deadline()) {
            output.timed_out = true;
            child.stop();
        }
    }
    pump();
    if (supervision.on_memory) {
        supervision.on_memory(child.peak_memory());
    }

    const DWORD status = child.let_go();
    // The code of an exception that ends a process is 0xC0000000 and up.
    const bool crashed = status >> 28U == 0xC;
    if (crashed) {
        output.signal = static_cast<int>(status);
        output.status = 1;
    } else {
        output.status = static_cast<int>(status);
    }
    output.out = from_host_encoding(std::move(output.out));
    output.err = from_host_encoding(std::move(output.err));
    return output;
}

} // namespace kbuild
