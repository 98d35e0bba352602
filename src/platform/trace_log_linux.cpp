#include "platform/trace_log.hpp"

#include "platform/descriptor_posix.hpp"
#include "platform/files.hpp"
#include "platform/huge_heap.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace kbuild {
namespace {

/// Room for some five million look-ups. Only the part that is written takes memory.
constexpr std::uint64_t most_bytes = 256U << 20U;

/// Growing a file past the process's limit would raise SIGXFSZ in the host.
std::uint64_t allowed_bytes() {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    return std::min<std::uint64_t>(limit.rlim_cur, most_bytes);
}

/// A virtual machine may hand its free huge pages back to its host. Getting one again then costs more than it saves.
bool huge_pages_are_cheap() {
    const std::string devices = "/sys/bus/virtio/devices/";
    constexpr std::string_view balloon = "0x0005";
    constexpr std::size_t reports_free_pages = 5;
    return std::ranges::none_of(list_folder(devices), [&](const std::string& name) {
        if (!try_read(devices + name + "/device").value_or("").starts_with(balloon)) {
            return false;
        }
        const std::string features = try_read(devices + name + "/features").value_or("");
        return features.size() > reports_free_pages && features[reports_free_pages] == '1';
    });
}

class MemoryLog final : public TraceLog {
public:
    MemoryLog(Descriptor file, void* memory, std::uint64_t size, const std::string& folder)
        : file_(std::move(file)), header_(static_cast<TraceHeader*>(memory)), size_(size) {
        token_.copy(header_->token, sizeof header_->token);
        folder.copy(header_->folder, sizeof header_->folder - 1);
        header_->size = size;
        header_->used = sizeof(TraceHeader);
    }
    MemoryLog(const MemoryLog&) = delete;
    MemoryLog& operator=(const MemoryLog&) = delete;
    ~MemoryLog() override { munmap(header_, size_); }

    void attach(const std::string& tracer, Environment& environment) const override {
        // A tool may close the descriptors that it inherits, so each process opens the log anew.
        environment[trace_variable] = token_ + real_path("/proc/self") + "/fd/" + std::to_string(file_.get());
        std::string& preloaded = environment["LD_PRELOAD"];
        if (!preloaded.empty()) {
            preloaded += ":";
        }
        preloaded += tracer;
        // A program that was built with AddressSanitizer otherwise refuses to start behind another library.
        environment["ASAN_OPTIONS"].insert(0, "verify_asan_link_order=0:");
    }

    bool read(const std::function<void(const TraceEntry&)>& take) const override {
        const std::uint64_t used = __atomic_load_n(&header_->used, __ATOMIC_ACQUIRE);
        if (used > size_) {
            return false;
        }
        const std::string_view bytes(reinterpret_cast<const char*>(header_), used);
        for (std::uint64_t at = sizeof(TraceHeader); at + sizeof(TraceEntryHeader) <= used;) {
            // A process writes the event last, so this may be read while the step runs.
            const auto& entry = *reinterpret_cast<const TraceEntryHeader*>(bytes.data() + at);
            if (__atomic_load_n(reinterpret_cast<const std::uint8_t*>(&entry.event), __ATOMIC_ACQUIRE) == 0) {
                return false;
            }
            take({entry.event, entry.process, bytes.substr(at + sizeof entry, entry.length)});
            at += trace_entry_size(entry.length);
        }
        return true;
    }

private:
    Descriptor file_;
    TraceHeader* header_;
    std::uint64_t size_;
    std::string token_ = random_name();
};

} // namespace

void prefer_huge_pages(Environment& environment, bool is_surely_large) {
    static const bool are_cheap = huge_pages_are_cheap();
    if (!are_cheap) {
        return;
    }
    environment[huge_pages_variable] = "1";
    if (is_surely_large) {
        environment.emplace(huge_heap_variable, huge_heap_value);
    }
}

std::unique_ptr<TraceLog> TraceLog::create(const std::string& folder) {
    const std::uint64_t size = allowed_bytes();
    // A host that closed its standard streams would otherwise get one of those numbers here.
    Descriptor file(fcntl(Descriptor(memfd_create("kbuild-trace", MFD_CLOEXEC)).get(), F_DUPFD_CLOEXEC, 3));
    if (!file || size < sizeof(TraceHeader) || ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
        return nullptr;
    }
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED) {
        return nullptr;
    }
    return std::make_unique<MemoryLog>(std::move(file), memory, size, real_path(folder));
}

} // namespace kbuild
