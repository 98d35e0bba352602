#include "cache/evidence.hpp"

namespace kbuild {

Digest Evidence::identity() const {
    Key key("evidence");
    for (const auto& [fact, value] : values) {
        key.add(std::to_string(static_cast<int>(fact.topic))).add(fact.subject).add(value);
    }
    for (const FileFact& fact : files) {
        key.add(fact.path).add(std::to_string(static_cast<int>(fact.expect))).add(fact.digest);
    }
    for (const FolderFact& fact : folders) {
        key.add(fact.path).add(fact.absent);
        for (const auto& [question, answer] : fact.answers) {
            key.add(question.subject).add(answer);
        }
    }
    return key.digest();
}

void Evidence::forget_stamps() {
    const auto forget = [](auto& fact) {
        fact.settled = false;
        fact.stamp = {};
    };
    std::ranges::for_each(files, forget);
    std::ranges::for_each(folders, forget);
}

Evidence observe(const World& world, const std::function<void(Observer&)>& work) {
    constexpr int most_attempts = 3;
    for (int attempt = 1;; ++attempt) {
        Observer observer(world);
        work(observer);
        Evidence evidence = observer.evidence();
        if (!evidence.disturbed || attempt == most_attempts) {
            evidence.disturbed = false;
            return evidence;
        }
        if (world.stamps) {
            const std::lock_guard guard(world.stamps->mutex);
            world.stamps->by_path.clear();
        }
    }
}

} // namespace kbuild
