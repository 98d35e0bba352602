// The arrays that checks hand to kernels. Part of <kbuild/check.hpp>.
#pragma once

#include <kbuild/check_element.hpp>
#include <kbuild/harness.hpp>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

namespace kbuild::check {

inline void demand(const char* failure) {
    if (failure != nullptr) {
        fail(failure);
    }
}

enum class Role {
    input,   ///< Must be left as it was.
    output,  ///< Poisoned before each run.
    inout,   ///< Restored before each run.
    scratch, ///< Only its guard zones are watched.
};

/// As reals of any width these bytes are NaNs, so a stray read spoils the result too.
inline constexpr unsigned char nan_poison = 0xFF;
/// As integers, floats and doubles these bytes are huge numbers.
inline constexpr unsigned char huge_poison = 0x7F;

/// What Memory must know of its elements.
struct Layout {
    std::size_t element = 1;
    std::size_t part = 1; ///< The size of what is written as one: the element, or half of a complex one.
    unsigned char poison = nan_poison;
    /// This orders the parts. A type that has no order is taken byte by byte.
    decltype(&element::enclose<unsigned char>) enclose = element::enclose<unsigned char>;

    template <class T> static Layout of() {
        if constexpr (element::is_complex<T>) {
            return {sizeof(T), sizeof(T) / 2, nan_poison, element::enclose<element::Part<T>>};
        } else if constexpr (element::is_real<T>) {
            return {sizeof(T), sizeof(T), nan_poison, element::enclose<T>};
        } else {
            Layout layout{sizeof(T), sizeof(T), nan_poison}; // An array of bytes often holds reals.
            if constexpr (sizeof(T) > 1) {
                layout.poison = huge_poison; // The other poison is -1, which is a common answer.
            }
            if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
                layout.enclose = element::enclose<T>;
            }
            return layout;
        }
    }
};

/// One of the times that `run` does its work.
struct Round {
    bool is_first = true;
    bool swaps_poison = false; ///< It uses the poison that the Layout does not name.
    bool must_repeat = false;  ///< Its results must be those of the round before.
    bool keeps_results = true; ///< False where it serves only to find what is left unwritten.
};

/// Bytes on the device under test, between two guard zones.
/// Any one poison may also be a right answer, so rounds take turns with two. A part of an output that holds the
/// poison after every round was never written.
class Memory {
public:
    static constexpr std::size_t guard_bytes = 4096;

    Memory(const Harness& harness, Role role, Layout layout, const void* values, std::size_t bytes, std::size_t offset)
        : harness_(harness), role_(role), layout_(layout), bytes_(bytes), front_(guard_bytes + offset),
          poison_(layout.poison) {
        demand(harness_.allocate(harness_.self, front_ + bytes_ + guard_bytes, &block_));
        fill();
        if (values != nullptr) {
            initial_.assign(static_cast<const unsigned char*>(values),
                            static_cast<const unsigned char*>(values) + bytes);
            write(0, values, bytes);
        }
    }
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory() { harness_.release(harness_.self, block_); }

    [[nodiscard]] unsigned char* data() const { return static_cast<unsigned char*>(block_) + front_; }
    [[nodiscard]] const unsigned char* initial() const { return initial_.data(); }
    [[nodiscard]] const unsigned char* result() const { return result_.data(); }
    [[nodiscard]] bool has_result() const { return result_.size() == bytes_; }
    /// Says whether the runs gave different results. Every result then lies between `least` and `greatest`.
    [[nodiscard]] bool varies() const { return !least_.empty(); }
    [[nodiscard]] const unsigned char* least() const { return least_.data(); }
    [[nodiscard]] const unsigned char* greatest() const { return greatest_.data(); }
    [[nodiscard]] bool varies_within(std::size_t first, std::size_t bytes) const {
        return varies() && first + bytes <= bytes_ && std::memcmp(least() + first, greatest() + first, bytes) != 0;
    }
    [[nodiscard]] bool has_unwritten() const { return !unwritten_.empty(); }
    [[nodiscard]] bool is_unwritten(std::size_t index) const {
        if (unwritten_.empty()) {
            return false;
        }
        const auto found = std::lower_bound(unwritten_.begin(), unwritten_.end(), index * layout_.element);
        return found != unwritten_.end() && *found / layout_.element == index;
    }

    void read(void* to, std::ptrdiff_t first, std::size_t bytes) const {
        demand(harness_.copy(harness_.self, to, data() + first, bytes));
    }
    void write(std::size_t first, const void* from, std::size_t bytes) const {
        demand(harness_.copy(harness_.self, data() + first, from, bytes));
    }

    void forget_results() {
        result_ = std::vector<unsigned char>();
        least_ = std::vector<unsigned char>();
        greatest_ = std::vector<unsigned char>();
        unwritten_.clear();
    }

    /// Undoes what an earlier case did. A scratch array has no copy to go back to, so only its guards are mended.
    void reset() {
        forget_results();
        poison_ = layout_.poison;
        if (role_ == Role::scratch) {
            demand(harness_.fill(harness_.self, block_, poison_, front_));
            demand(harness_.fill(harness_.self, data() + bytes_, poison_, guard_bytes));
            return;
        }
        fill();
        if (!initial_.empty()) {
            write(0, initial(), bytes_);
        }
    }

    void prepare(const Round& round) {
        if (round.is_first) {
            forget_results();
        }
        if (role_ != Role::output && role_ != Role::inout) {
            return;
        }
        poison_ = layout_.poison;
        if (round.swaps_poison) {
            poison_ = other_poison();
        }
        fill();
        if (role_ == Role::inout) {
            write(0, initial(), bytes_);
        }
    }

    /// Looks at the guards and keeps the contents.
    void inspect(const std::string& name, const Round& round) {
        inspect_guard(-static_cast<std::ptrdiff_t>(guard_bytes), "before the start of " + name);
        inspect_guard(static_cast<std::ptrdiff_t>(bytes_), "past the end of " + name);
        if (role_ == Role::scratch) {
            return;
        }
        std::vector<unsigned char> now(bytes_);
        read(now.data(), 0, bytes_);
        if (role_ == Role::input) {
            demand_same(now, initial_, name + " was overwritten, though it is an input");
            return;
        }
        if (round.must_repeat) {
            demand_same(now, result_, name + " differs between two runs on the same input: a race or an unset value");
        }
        if (role_ == Role::output) {
            find_unwritten(now, round.is_first);
        }
        if (!round.keeps_results) {
            return;
        }
        if (!round.is_first && !round.must_repeat) {
            enclose(now);
        }
        result_ = std::move(now);
    }

private:
    /// A tolerance is an interval, so the two extremes stand for any number of runs.
    void enclose(const std::vector<unsigned char>& now) {
        if (now == result_) {
            return;
        }
        if (!varies()) {
            least_ = result_;
            greatest_ = std::move(result_);
        }
        layout_.enclose(now.data(), bytes_, least_.data(), greatest_.data());
    }

    [[nodiscard]] unsigned char other_poison() const { return poison_ ^ nan_poison ^ huge_poison; }

    void fill() const { demand(harness_.fill(harness_.self, block_, poison_, front_ + bytes_ + guard_bytes)); }

    void inspect_guard(std::ptrdiff_t first, const std::string& where) const {
        std::vector<unsigned char> guard(guard_bytes);
        read(guard.data(), first, guard_bytes);
        if (guard != std::vector<unsigned char>(guard_bytes, poison_)) {
            fail("the kernel wrote " + where);
        }
    }

    void demand_same(const std::vector<unsigned char>& now, const std::vector<unsigned char>& before,
                     const std::string& complaint) const {
        if (now == before) {
            return;
        }
        for (std::size_t at = 0; at < bytes_; ++at) {
            const bool follows_poison = role_ == Role::output && now[at] == poison_ && before[at] == other_poison();
            if (now[at] != before[at] && !follows_poison) {
                fail("element " + std::to_string(at / layout_.element) + " of " + complaint);
            }
        }
    }

    void find_unwritten(const std::vector<unsigned char>& now, bool is_first_round) {
        const std::vector<unsigned char> poison(layout_.part, poison_);
        const unsigned char* const bytes = now.data();
        const auto is_written = [&](std::size_t at) {
            return bytes[at] != poison_ || std::memcmp(bytes + at, poison.data(), layout_.part) != 0;
        };
        if (!is_first_round) {
            unwritten_.erase(std::remove_if(unwritten_.begin(), unwritten_.end(), is_written), unwritten_.end());
            return;
        }
        unwritten_.clear();
        for (std::size_t at = 0; at < bytes_; at += layout_.part) {
            if (!is_written(at)) {
                unwritten_.push_back(at);
            }
        }
    }

    const Harness& harness_;
    Role role_;
    Layout layout_;
    std::size_t bytes_;
    std::size_t front_;
    unsigned char poison_;
    void* block_ = nullptr;
    std::vector<unsigned char> initial_;
    std::vector<unsigned char> result_; ///< This is from the last of the runs that were asked for.
    std::vector<unsigned char> least_;  ///< These two are empty while all those runs agree.
    std::vector<unsigned char> greatest_;
    std::vector<std::size_t> unwritten_; ///< The offsets of parts, in order.
};

/// Gives values as a kernel sees them, since std::vector<bool> packs its own.
template <class T> const std::vector<T>& unpacked(const std::vector<T>& values) { return values; }
inline std::vector<unsigned char> unpacked(const std::vector<bool>& values) { return {values.begin(), values.end()}; }

/// An array on the device under test. Copies share it.
template <class T> class Buffer {
public:
    /// `saw_one_run` is set when the check takes a value that was different in another run.
    Buffer(std::shared_ptr<Memory> memory, std::size_t size, bool& saw_one_run)
        : memory_(std::move(memory)), size_(size), saw_one_run_(&saw_one_run) {}

    /// The address to give the kernel.
    [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_->data()); }
    [[nodiscard]] std::size_t size() const { return size_; }

    /// What an input or inout element held before the run.
    T operator[](std::size_t index) const {
        if (memory_->initial() == nullptr) {
            fail("the check indexes an array that had no values before the run: use result(index)");
        }
        return element(memory_->initial(), index);
    }
    /// What an output or inout element held after it. Fails if the run did not write an output's element.
    [[nodiscard]] T result(std::size_t index) const {
        demand_written(index);
        note_reading(index, 1);
        return last_seen(index);
    }

    /// Direct transfers, for scratch arrays that are too large to mirror on the host.
    void write(std::size_t first, const std::vector<T>& values) const {
        memory_->write(first * sizeof(T), unpacked(values).data(), values.size() * sizeof(T));
    }
    [[nodiscard]] std::vector<T> read(std::size_t first, std::size_t count) const {
        for (std::size_t index = first; memory_->has_unwritten() && index < first + count; ++index) {
            demand_written(index);
        }
        note_reading(first, count);
        std::vector<std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>> values(count);
        memory_->read(values.data(), static_cast<std::ptrdiff_t>(first * sizeof(T)), count * sizeof(T));
        if constexpr (std::is_same_v<T, bool>) {
            for (std::size_t index = 0; index < count; ++index) {
                demand_bool(values[index], first + index);
            }
            return {values.begin(), values.end()};
        } else {
            return values;
        }
    }

private:
    friend class Context;

    [[nodiscard]] std::string name_of(std::size_t index) const {
        return "element " + std::to_string(index) + " of " + std::to_string(size_);
    }
    void demand_written(std::size_t index) const {
        if (memory_->is_unwritten(index)) {
            fail(name_of(index) + " still holds the poison (it looks unwritten)");
        }
    }
    void note_reading(std::size_t first, std::size_t count) const {
        if (memory_->varies_within(first * sizeof(T), count * sizeof(T))) {
            *saw_one_run_ = true;
        }
    }
    void demand_bool(unsigned char byte, std::size_t index) const {
        if (byte == nan_poison) {
            fail(name_of(index) + " is neither true nor false (it looks unwritten)");
        }
        if (byte > 1) {
            fail(name_of(index) + " is neither true nor false: its byte is " + std::to_string(byte));
        }
    }

    [[nodiscard]] T last_seen(std::size_t index) const {
        if (!memory_->has_result()) {
            fail("the check reads a result, but no `run` of this case has filled that buffer");
        }
        return element(memory_->result(), index);
    }
    T element(const unsigned char* bytes, std::size_t index) const {
        if (index >= size_) {
            fail("the check itself reads past the end of an array");
        }
        if constexpr (std::is_same_v<T, bool>) {
            demand_bool(bytes[index], index);
        }
        T value;
        std::memcpy(static_cast<void*>(&value), bytes + index * sizeof(T), sizeof(T));
        return value;
    }

    std::shared_ptr<Memory> memory_;
    std::size_t size_;
    bool* saw_one_run_;
};

} // namespace kbuild::check
