#include "platform/unloading.hpp"

#include "platform/loaded_image.hpp"

#include <algorithm>
#include <map>

namespace kbuild {
namespace {

/// A module exports this to say that its destructors leave nothing behind.
constexpr const char* unloadable_mark = "kbuild_unloadable";

/// The functions through which code can leave a pointer to itself behind. `atexit`, `pthread_atfork` and the
/// destructors of statics and of thread-locals are not among them, since the C runtime ties those to their library.
constexpr std::string_view lasting_functions[] = {
#ifdef _WIN32
    // Exceptions.
    "_CxxThrowException", "__cxa_allocate_exception", "_Unwind_RaiseException", "RaiseException",
    // Threads, and what runs when one ends.
    "CreateThread", "_beginthread", "_beginthreadex", "_Thrd_start", "thrd_create", "pthread_create",
    "pthread_key_create", "FlsAlloc", "CreateThreadpoolWork", "CreateThreadpoolTimer", "TrySubmitThreadpoolCallback",
    "QueueUserWorkItem", "?_Schedule_chore@details@Concurrency@@YAHPEAU_Threadpool_chore@12@@Z",
    // Handlers.
    "signal", "SetConsoleCtrlHandler", "AddVectoredExceptionHandler", "set_terminate",
    // Other code, which may do any of these.
    "LoadLibraryA", "LoadLibraryW", "LoadLibraryExA", "LoadLibraryExW",
#else
    // Exceptions. A library that carries its own C++ runtime imports only the later ones.
    "__cxa_allocate_exception", "_Unwind_RaiseException", "_dl_find_object", "dl_iterate_phdr",
    // Threads, and what runs when one ends.
    "pthread_create", "thrd_create", "clone", "timer_create", "pthread_key_create", "__pthread_key_create",
    "tss_create", "_ZNSt3__115__thread_structC1Ev",
    // Handlers.
    "on_exit", "signal", "__sysv_signal", "sigaction", "fopencookie",
    // What the process goes on reading.
    "putenv", "setbuf", "setvbuf", "openlog", "_ZNSt6locale6globalERKS_",
    // Other code, which may do any of these.
    "dlopen", "dlmopen", "dlsym",
#endif
    // std::thread, std::set_terminate and std::set_new_handler.
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE", "_ZSt13set_terminatePFvvE",
    "_ZSt15set_new_handlerPFvvE"};

bool is_lasting(std::string_view function) {
    return std::ranges::find(lasting_functions, function) != std::end(lasting_functions);
}

/// Whether the library is a part of the C or C++ runtime. What its users ask of it shows in their own imports.
bool is_runtime(void* handle) {
    return std::ranges::any_of(lasting_functions, [&](std::string_view function) {
        return image_defines(handle, function.data()); // NOLINT(bugprone-suspicious-stringview-data-usage): A literal.
    });
}

/// Walks from a module through the libraries that it needs, and pins those that must stay.
class Walk {
public:
    bool must_stay(void* handle) {
        const std::optional<LoadedImage> image = read_image(handle);
        if (!image) {
            return true;
        }
        bool stays = std::ranges::any_of(image->imports, is_lasting);
        for (const std::string_view name : image->needs) {
            if (holds_its_users(name)) {
                stays = true;
            }
        }
        return stays;
    }

private:
    bool holds_its_users(std::string_view name) {
        // The entry is made first, since libraries may need each other.
        const auto [known, is_new] = answers_.emplace(name, false);
        if (is_new) {
            known->second = visit(std::string(name));
        }
        return known->second;
    }

    bool visit(const std::string& name) {
        void* handle = find_image(name);
        if (handle == nullptr) {
            return true;
        }
        if (is_runtime(handle)) {
            pin_image(name);
            return false;
        }
        if (!must_stay(handle)) {
            return false;
        }
        pin_image(name);
        return true;
    }

    std::map<std::string_view, bool> answers_;
};

} // namespace

void keep_what_may_be_in_use(DynamicLibrary& module) noexcept try {
    if (!Walk().must_stay(module.handle())) {
        return;
    }
    // A mark in a library that the module needs says nothing of the module. Where images cannot be read, nothing has
    // been pinned, and so the mark is not enough.
    if (!image_defines(module.handle(), unloadable_mark)) {
        module.keep();
    }
} catch (const std::bad_alloc&) {
    module.keep();
}

} // namespace kbuild
