// A compiler that walks a gigabyte of small nodes spends a seventh of its time translating addresses. GCC and cicc map
// that memory piece by piece, and many systems give huge pages only on request. So this asks for them, once a program
// has shown itself to be large.
#include "platform/tracer/tracer.hpp"

#include <cerrno>
#include <cstddef>

#include <sys/mman.h>

namespace kbuild::tracer {
namespace {

constexpr std::size_t huge_page = 2U << 20U;
constexpr std::size_t large_program = 96U << 20U;

std::size_t mapped_bytes = 0;

bool deserves_huge_pages(std::size_t size, int protection, int flags) {
    if (size < huge_page || protection != (PROT_READ | PROT_WRITE) ||
        (flags & ~MAP_NORESERVE) != (MAP_PRIVATE | MAP_ANONYMOUS)) {
        return false;
    }
    // A heap grows by steps. A piece that is larger than all before it may be a reservation, which is hardly touched.
    const std::size_t before = __atomic_load_n(&mapped_bytes, __ATOMIC_RELAXED);
    if (size > before + large_program) {
        return false;
    }
    __atomic_add_fetch(&mapped_bytes, size, __ATOMIC_RELAXED);
    return before > large_program && variable_value(huge_pages_variable) != nullptr;
}

} // namespace

// An allocator calls this as it starts, when `dlsym` cannot be used yet. `mmap64` is the real function's other name.
STAND_IN(void*, mmap, (void* address, std::size_t size, int protection, int flags, int file, long offset)) {
    void* memory = mmap64(address, size, protection, flags, file, offset);
    if (memory != MAP_FAILED && deserves_huge_pages(size, protection, flags)) {
        const int saved = errno;
        madvise(memory, size, MADV_HUGEPAGE);
        errno = saved;
    }
    return memory;
}

} // namespace kbuild::tracer
