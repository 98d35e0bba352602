// The imports through which a module cannot leave a pointer to its own code or data behind.
// An import that is missing here only keeps a module mapped. One that is here wrongly can crash the host.
#include "support/text.hpp"
#include "toolchains/formats/loading.hpp"

#include <array>

namespace kbuild {
namespace {

// In these lists, spaces separate the names, and a `*` at the end stands for any rest.

/// The C runtime ties what `atexit`, `pthread_atfork` and the destructors of thread-locals register to its library.
constexpr std::string_view start_and_end =
    "__gmon_start__ _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable _Jv_RegisterClasses __cxa_finalize "
    "__cxa_atexit atexit __cxa_at_quick_exit __cxa_thread_atexit __cxa_thread_atexit_impl __register_atfork "
    "__tls_get_addr __stack_chk_fail __stack_chk_guard __libc_single_threaded abort exit _exit __assert_fail";

/// `strtok`, `putenv`, `setvbuf`, `fmemopen` and `initstate` are among those that keep what they are given.
constexpr std::string_view c_library =
    "malloc calloc realloc free aligned_alloc posix_memalign memalign mmap mmap64 munmap madvise "
    "memcpy memmove memset memcmp memchr mempcpy bcmp bzero strlen strnlen strcmp strncmp strcasecmp strncasecmp "
    "strcpy strncpy stpcpy strcat strncat strchr strrchr strstr strspn strcspn strpbrk strdup strndup strerror "
    "strtod strtof strtol strtold strtoll strtoul strtoull atoi atol atoll atof __isoc99_* __isoc23_* __ctype_* "
    "tolower toupper abs labs llabs div ldiv qsort bsearch rand srand rand_r getenv sysconf __errno_location "
    "stdin stdout stderr printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf sscanf puts fputs putc "
    "putchar fputc fgets fgetc getc fread fwrite fflush fopen fopen64 fclose fseek ftell feof ferror perror "
    "open open64 close read write time clock clock_gettime gettimeofday nanosleep usleep sleep sched_yield getpid "
    "pthread_self pthread_once pthread_mutex_init pthread_mutex_destroy pthread_mutex_lock pthread_mutex_trylock "
    "pthread_mutex_unlock __memcpy_chk __memmove_chk __memset_chk __strcpy_chk __strncpy_chk __strcat_chk "
    "__printf_chk __fprintf_chk __sprintf_chk __snprintf_chk __vfprintf_chk __vsnprintf_chk __fread_chk";

/// Each of these also counts with an `f` or an `l` after it, and with a `c` before it.
constexpr std::string_view real_functions =
    "abs acos acosh arg asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs "
    "fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb "
    "lrint lround modf nan nearbyint nextafter nexttoward pow proj remainder remquo rint round roundeven scalbln "
    "scalbn sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn";

/// Compilers call these for arithmetic that the processor lacks. `_ZGV` starts the names of vector functions.
constexpr std::string_view arithmetic =
    "_ZGV* fegetround fesetround feclearexcept fetestexcept feraiseexcept lgamma_r lgammaf_r __mulsc3 __muldc3 "
    "__mulxc3 __multc3 __divsc3 __divdc3 __divxc3 __divtc3 __divti3 __udivti3 __modti3 __umodti3 __divmodti4 "
    "__udivmodti4 __addtf3 __subtf3 __multf3 __divtf3 __eqtf2 __netf2 __lttf2 __letf2 __gttf2 __getf2 __unordtf2 "
    "__powi* __popcount* __extend* __trunc* __float* __fix*";

/// The exceptions that the library itself throws hold nothing of the module, unlike those of a `throw`.
constexpr std::string_view cxx_library =
    // These are new and delete, statics, run-time types, and passing or catching an exception.
    "_Znw* _Zna* _Zdl* _Zda* _ZSt7nothrow __cxa_guard_* __cxa_pure_virtual __dynamic_cast _ZTVN10__cxxabiv1* _ZTI* "
    "__gxx_personality_v0 __gcc_personality_v0 _Unwind_Resume __cxa_begin_catch __cxa_end_catch __cxa_rethrow "
    "__cxa_call_terminate __cxa_throw_bad_array_new_length _ZSt9terminatev _ZSt21__glibcxx_assert_fail* "
    "_ZSt16__throw_bad_castv _ZSt17__throw_bad_allocv _ZSt19__throw_logic_error* _ZSt20__throw_length_error* "
    "_ZSt20__throw_out_of_range* _ZSt20__throw_system_errori _ZSt24__throw_invalid_argument* "
    "_ZSt24__throw_out_of_range_fmt* _ZSt25__throw_bad_function_callv _ZSt28__throw_bad_array_new_lengthv "
    // These serve strings, containers and clocks.
    "_ZNSt7__cxx1112basic_string* _ZNKSt7__cxx1112basic_string* _ZNSs* _ZNKSs* _ZNSaI* _ZSt11_Hash_bytes* "
    "_ZSt18_Rb_tree_* _ZSt28_Rb_tree_* _ZSt29_Rb_tree_* _ZNSt8__detail15_List_node_base* "
    "_ZNKSt8__detail20_Prime_rehash_policy* _ZNSt6chrono* _ZNSt3__112basic_string* _ZNKSt3__112basic_string* "
    "_ZNSt3__112__next_prime* _ZNSt3__16chrono* "
    // These print to the standard streams. They cannot give one a buffer or a locale.
    "_ZNSt8ios_base4Init* _ZSt21ios_base_library_initv _ZSt4cout _ZSt4cerr _ZSt4endl* _ZStls* _ZNSols* "
    "_ZSt16__ostream_insert* _ZNSo9_M_insert* _ZNSo3put* _ZNSo5write* _ZNSo5flush* "
    "_ZNKSt5ctypeIcE13_M_widen_initEv _ZNSt9basic_iosIcSt11char_traitsIcEE5clear*";

/// The start-up code that MSVC and MinGW put into every DLL imports these.
constexpr std::string_view windows_runtime =
    "_initterm _initterm_e _initialize_onexit_table _execute_onexit_table _register_onexit_function _crt_atexit "
    "_crt_at_quick_exit _cexit _amsg_exit _lock _unlock _errno _configure_narrow_argv _initialize_narrow_environment "
    "_seh_filter_dll __std_type_info_destroy_list __std_terminate terminate __C_specific_handler __CxxFrameHandler* "
    "__iob_func __acrt_iob_func __stdio_common_* _callnewh _aligned_malloc _aligned_free DisableThreadLibraryCalls "
    "InitializeCriticalSection DeleteCriticalSection EnterCriticalSection LeaveCriticalSection InitializeSListHead "
    "GetCurrentProcess GetCurrentProcessId GetCurrentThreadId GetLastError GetSystemTimeAsFileTime GetTickCount "
    "IsDebuggerPresent IsProcessorFeaturePresent QueryPerformanceCounter RtlCaptureContext RtlLookupFunctionEntry "
    "RtlVirtualUnwind SetUnhandledExceptionFilter UnhandledExceptionFilter TerminateProcess Sleep TlsGetValue "
    "VirtualProtect VirtualQuery";

/// A BLAS may have threads, but they have let go of a call's arrays when it returns.
constexpr std::string_view linear_algebra =
    "cblas_* scipy_cblas_* LAPACKE_* openblas_get_* openblas_set_num_threads isamax_ idamax_ icamax_ izamax_";

/// In Fortran's interface, each of these has the letter of a type before it, and `_` or `_64_` after it.
constexpr std::string_view fortran_routines =
    "asum axpy copy dot dotc dotu gbmv gemm gemv ger gerc geru hemm hemv her her2 her2k herk nrm2 rot rotg sbmv scal "
    "spmv swap symm symv syr syr2 syr2k syrk trmm trmv trsm trsv geev gels gelsd geqrf gesdd gesv gesvd getrf getri "
    "getrs heev heevd orgqr posv potrf potri potrs syev syevd trtrs ungqr";

bool list_holds(std::string_view list, std::string_view name) {
    while (!list.empty()) {
        const std::string_view entry = list.substr(0, list.find(' '));
        if (entry == name || (entry.ends_with('*') && name.starts_with(entry.substr(0, entry.size() - 1)))) {
            return true;
        }
        list.remove_prefix(std::min(entry.size() + 1, list.size()));
    }
    return false;
}

bool is_real_function(std::string_view name) {
    if (list_holds(real_functions, name)) {
        return true;
    }
    const bool has_width = name.ends_with('f') || name.ends_with('l');
    return has_width && list_holds(real_functions, name.substr(0, name.size() - 1));
}

bool is_math_function(std::string_view name) {
    return is_real_function(name) || (name.starts_with('c') && is_real_function(name.substr(1)));
}

bool is_fortran_routine(std::string_view name) {
    const std::size_t end = name.find('_');
    if (end == std::string_view::npos || !has(std::string_view("sdcz"), name.front())) {
        return false;
    }
    const std::string_view ending = name.substr(end);
    return (ending == "_" || ending == "_64_") && list_holds(fortran_routines, name.substr(1, end - 1));
}

bool is_harmless_import(std::string_view name) {
    for (const std::string_view list :
         {start_and_end, c_library, arithmetic, cxx_library, linear_algebra, windows_runtime}) {
        if (list_holds(list, name)) {
            return true;
        }
    }
    return is_math_function(name) || is_fortran_routine(name);
}

} // namespace

const KnownImports& known_imports() {
    // Between them, these name the C library and its parts, the loader, the unwinder and the C++ library.
    static constexpr std::array runtime_symbols{
        "malloc",      "pthread_create",         "dlopen",       "timer_create", "__tls_get_addr",
        "__cxa_throw", "_Unwind_RaiseException", "CreateThread", "NtClose",      "_CxxThrowException"};
    static constexpr KnownImports known{.is_harmless = is_harmless_import, .runtime_symbols = runtime_symbols};
    return known;
}

} // namespace kbuild
