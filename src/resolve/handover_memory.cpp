#include "resolve/handover_memory.hpp"

namespace kbuild {
namespace {

/// Variants of a module that differ in their macros or targets each have a record, so that they do not evict each
/// other.
ActionId id_of_handover(const Plan& plan, const World& world) {
    Key key("handover");
    key.add(plan.main_tool().identity).add(world.root).add(plan.name);
    for (const Unit& unit : plan.units) {
        key.add(unit.source.name);
    }
    for (const auto& [name, value] : plan.settings.usage.defines) {
        key.add(name).add(value);
    }
    for (const GpuTarget& gpu : plan.settings.target.gpus) {
        key.add(gpu.arch);
    }
    return key.id();
}

} // namespace

HandoverMemory::HandoverMemory(const Builder& builder, const Plan& plan)
    : builder_(&builder), id_(id_of_handover(plan, builder.world)) {
    if (const std::optional<CacheEntry> record = builder.cache.find(id_, builder.world)) {
        witness_ = record->payload;
    }
}

void HandoverMemory::keep(const std::string& witness) {
    if (witness != witness_) {
        witness_ = witness;
        builder_->cache.keep(id_, builder_->world, {{witness_}});
    }
}

} // namespace kbuild
