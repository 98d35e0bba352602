#include "platform/self.hpp"

#include "platform/system_windows.hpp"

#include <cstdio>
#include <cstdlib>

#include <io.h>
#include <shellapi.h>

namespace kbuild::self {
namespace {

const Cancel* to_cancel = nullptr;
std::atomic<bool> interrupted = false;

BOOL WINAPI on_interrupt(DWORD /*event*/) {
    to_cancel->request();
    // A second interrupt is left to the system, which ends the process.
    return static_cast<BOOL>(!interrupted.exchange(true));
}

/// Says what happened itself, since an emulator cuts the exit status to one byte.
LONG WINAPI on_crash(EXCEPTION_POINTERS* crash) {
    const DWORD code = crash->ExceptionRecord->ExceptionCode;
    write_all(GetStdHandle(STD_ERROR_HANDLE), "\n" + host::signal_name(static_cast<int>(code)) + "\n");
    TerminateProcess(GetCurrentProcess(), code);
    return EXCEPTION_EXECUTE_HANDLER;
}

} // namespace

Strings begin(int /*count*/, char** /*words*/) {
    // The console outlives this process, so it gets its code page back.
    static const UINT page = GetConsoleOutputCP();
    if ((_isatty(1) != 0 || _isatty(2) != 0) && SetConsoleOutputCP(CP_UTF8) != 0) {
        std::atexit([] {
            std::fflush(nullptr);
            SetConsoleOutputCP(page);
        });
    }
    int count = 0;
    const std::unique_ptr<wchar_t*, decltype(&LocalFree)> words(CommandLineToArgvW(GetCommandLineW(), &count),
                                                                LocalFree);
    Strings argv;
    std::transform(words.get(), words.get() + count, std::back_inserter(argv), narrow);
    return argv;
}

void cancel_on_interrupt(const Cancel& cancel) {
    static const Cancel* const kept = new Cancel(cancel); // The handler has its own thread, and may outlive statics.
    to_cancel = kept;
    SetConsoleCtrlHandler(on_interrupt, TRUE);
}

void end_if_interrupted() {
    if (interrupted) {
        std::exit(static_cast<int>(STATUS_CONTROL_C_EXIT));
    }
}

std::function<void(std::string_view)> take_standard_output() {
    HANDLE original = nullptr;
    DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_OUTPUT_HANDLE), GetCurrentProcess(), &original, 0, FALSE,
                    DUPLICATE_SAME_ACCESS);
    _dup2(2, 1);
    // A module may bring another C runtime, which takes its streams from here as it is loaded.
    SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
    return [original](std::string_view bytes) { write_all(original, bytes); };
}

void change_folder(const std::string& folder) {
    if (!folder.empty() && SetCurrentDirectoryW(system_path(folder).c_str()) == 0) {
        const std::string reason = error_text(GetLastError());
        throw Error(Fault::failure, "cannot enter " + folder + ": " + reason);
    }
}

// The parent's job object ends this process when the parent does.
void become_disposable() {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(on_crash);
}

void continue_in_background() { throw Error(Fault::failure, "Windows cannot copy a process"); }

bool fix_addresses(const Strings& /*argv*/) { return false; }

bool errors_go_to_terminal() {
    // Only a console that understands escape sequences counts.
    DWORD mode = 0;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0 &&
           SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

} // namespace kbuild::self
