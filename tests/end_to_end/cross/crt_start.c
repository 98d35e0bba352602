/* The static part of Microsoft's C runtime, as far as a DLL without the C++ library needs it. Wine has the rest. */
#include <stdint.h>

typedef void (*Function)(void);

int _fltused = 1;
uintptr_t __security_cookie = 0x2B992DDFA232;

/* It must keep the registers that hold the caller's result. */
__attribute__((naked)) void __security_check_cookie(uintptr_t cookie) {
    __asm__("cmp __security_cookie(%rip), %rcx; jne 1f; ret; 1: ud2");
}

/* The linker sorts these sections by name, which puts the constructors between the two. */
__attribute__((section(".CRT$XCA"))) const Function kbuild_first_constructor = 0;
__attribute__((section(".CRT$XCZ"))) const Function kbuild_last_constructor = 0;
void _initterm(const Function* first, const Function* last);

static Function destructors[64];
static unsigned registered;

int atexit(Function function) {
    if (registered == sizeof destructors / sizeof *destructors) {
        return 1;
    }
    destructors[registered++] = function;
    return 0;
}

int _DllMainCRTStartup(void* library, unsigned reason, void* reserved) {
    enum { detach, attach };
    if (reason == attach) {
        _initterm(&kbuild_first_constructor, &kbuild_last_constructor);
    }
    while (reason == detach && registered > 0) {
        destructors[--registered]();
    }
    return 1;
}
