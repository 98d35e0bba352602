#include "build/object_lists.hpp"

#include "support/serial.hpp"

#include <bit>
#include <cmath>

namespace kbuild {
namespace {

/// With fewer sources than this, looking up each object costs too little to matter.
constexpr std::size_t fewest_listed_sources = 16;

} // namespace

ObjectLists::ObjectLists(const Builder& builder, const Plan& plan, const Environments& environments,
                         const std::vector<Stamp>& stamps, std::vector<BuildOutput>& objects)
    : builder_(builder), plan_(plan), environments_(environments), stamps_(stamps), objects_(objects),
      group_of_(objects.size()) {
    deal();
}

/// A source's name decides its group, so adding or removing one leaves the other groups as they were. Sources in
/// memory are in none, since their steps also write them out.
void ObjectLists::deal() {
    const auto count = static_cast<std::size_t>(std::ranges::count_if(stamps_, &Stamp::is_file));
    if (count < fewest_listed_sources) {
        return;
    }
    // An edit costs a look-up for each group, and one for each unit of its own group. The square root balances them.
    groups_.resize(std::bit_floor(static_cast<std::size_t>(std::sqrt(count))));
    for (std::size_t index = 0; index < stamps_.size(); ++index) {
        if (stamps_[index].is_file()) {
            group_of_[index] = &groups_[digest_of(plan_.units[index].source.name).low % groups_.size()];
            group_of_[index]->members.push_back(index);
        }
    }
    for (Group& group : groups_) {
        std::ranges::sort(group.members, {},
                          [&](std::size_t index) -> const std::string& { return plan_.units[index].source.name; });
    }
}

/// Covers all that a unit's step follows from, apart from the unit itself.
Digest ObjectLists::digest_of_settings() const {
    const World& world = builder_.world;
    Key key("settings of objects");
    key.add(world.root).add(world.value({Fact::Topic::registry})).add(to_bytes(plan_.settings));
    key.add(to_bytes(plan_.kind, plan_.tools, plan_.kernels, plan_.precompile, plan_.runs_passes, plan_.launcher,
                     plan_.is_last_resort, environments_));
    // Kernels are instantiated in the first source.
    if (!plan_.kernels.empty()) {
        key.add(plan_.units.front().source.name);
    }
    // A step also names the headers that kbuild supplies, and asking for them keeps them in the cache.
    for (const auto& [language, tool] : plan_.tools) {
        if (const Tree& headers = tool.compiler->traits().headers; !headers.empty()) {
            key.add(builder_.cache.tree(headers));
        }
    }
    return key.digest();
}

ActionId ObjectLists::id_of(const Group& group, const Digest& settings) const {
    const World& world = builder_.world;
    ByteWriter members;
    for (const std::size_t index : group.members) {
        const Unit& unit = plan_.units[index];
        members(unit.source.name, unit.language, world.digest(world.locate(unit.source.name), stamps_[index]));
    }
    return Key("object list").add(settings).add(members.bytes).id();
}

/// Says whether the group has a record that holds, and whose objects are all intact.
bool ObjectLists::find(Group& group) {
    std::optional<CacheEntry> entry = builder_.cache.find(group.id, builder_.world);
    if (!entry) {
        return false;
    }
    auto listed = from_bytes<std::vector<ListedObject>>(entry->payload);
    for (std::size_t place = 0; place < listed.size(); ++place) {
        BlobReceipt& receipt = listed[place].receipt;
        const BlobReceipt before = {.settled = receipt.settled, .stamp = receipt.stamp};
        std::optional<Blob> blob = builder_.cache.redeem(receipt);
        if (!blob) {
            return false;
        }
        if (receipt.settled && (!before.settled || receipt.stamp != before.stamp)) {
            group.has_better_stamps = true;
        }
        BuildOutput& object = objects_[group.members[place]];
        read_bytes_into(listed[place].output, object);
        object.blob = std::move(*blob);
    }
    group.listed = std::move(listed);
    group.evidence = std::move(entry->evidence);
    return true;
}

std::vector<std::size_t> ObjectLists::reuse(Observer& observer) {
    if (is_in_use()) {
        const Digest settings = digest_of_settings();
        std::mutex absorbing;
        for_each_index(groups_.size(), builder_.jobs.limit(), [&](std::size_t number) {
            Group& group = groups_[number];
            group.id = id_of(group, settings);
            if (find(group)) {
                const std::lock_guard guard(absorbing);
                observer.absorb(*group.evidence);
            } else {
                group.seen.emplace(builder_.world);
            }
        });
    }
    std::vector<std::size_t> others;
    for (std::size_t index = 0; index < group_of_.size(); ++index) {
        if (group_of_[index] == nullptr || group_of_[index]->seen) {
            others.push_back(index);
        }
    }
    return others;
}

void ObjectLists::note(std::size_t index, const Evidence& evidence) {
    if (Group* group = group_of_[index]) {
        group->seen->absorb(evidence);
    }
}

void ObjectLists::write(Group& group) {
    std::vector<ListedObject> listed;
    for (const std::size_t index : group.members) {
        BlobReceipt receipt = builder_.cache.receipt_for(objects_[index].blob);
        // This gives the receipt a stamp that can vouch for the object, if that is old enough by now.
        if (!builder_.cache.redeem(receipt)) {
            return;
        }
        listed.push_back({std::move(receipt), to_bytes(objects_[index])});
    }
    builder_.cache.keep(group.id, builder_.world, {{to_bytes(listed)}, group.seen->evidence()});
}

void ObjectLists::save() {
    for (Group& group : groups_) {
        if (group.seen) {
            write(group);
        } else if (group.has_better_stamps) {
            builder_.cache.keep(group.id, builder_.world, {{to_bytes(group.listed)}, *group.evidence});
        }
        for (const ListedObject& object : group.listed) {
            builder_.cache.mark_as_used(object.receipt);
        }
    }
}

} // namespace kbuild
