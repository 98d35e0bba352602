#include "cache/shared/tier.hpp"

#include "support/serial.hpp"

namespace kbuild {
namespace {

/// Names a local record that says to detect first, so that a warm load does not ask the server each time.
ActionId detect_first_id(const ActionId& request) { return Key("detected afresh").add(request).id(); }

ActionId id_of_plan(const ActionId& request, const Plan& plan, const std::string& cache) {
    Key key("plan");
    key.add(request).add(to_bytes(plan.launcher, plan.settings.target.gpus, plan.settings.target.missing_features,
                                  plan.settings.static_crt, plan.is_last_resort));
    for (const auto& [language, tool] : plan.tools) {
        key.add(tool.identity);
    }
    // What lies in the cache is named by its content, and each machine has the cache somewhere else.
    Usage usage = plan.settings.usage;
    for (Strings* paths : {&usage.include_dirs, &usage.system_include_dirs, &usage.libs}) {
        for (std::string& path : *paths) {
            path = below(cache, path).value_or(path);
        }
    }
    return key.add(to_bytes(usage)).id();
}

} // namespace

std::unique_ptr<SharedCacheClient> SharedTier::connect() const {
    return connect_shared_cache(*settings_, builder_.cache, health_);
}

std::optional<BuiltModule> SharedTier::find() {
    settings_ = shared_settings(reader_.profile, reader_.variables());
    if (!settings_) {
        return std::nullopt;
    }
    detects_first_ = builder_.cache.find(detect_first_id(id_), builder_.world).has_value();
    if (!detects_first_) {
        client_ = connect();
    }
    if (!client_) {
        return std::nullopt;
    }
    std::optional<CacheEntry> entry = client_->fetch(id_, builder_.world, builder_.steps.may_compile());
    if (!entry) {
        return std::nullopt;
    }
    // An entry with no file says that the machine which built the module had to detect first.
    if (entry->blob.path.empty()) {
        detect_first(entry->evidence);
        return std::nullopt;
    }
    client_.reset();
    return module_in(std::move(*entry), request_, BuiltModule::Origin::shared_cache);
}

void SharedTier::offer(const BuiltModule& module) {
    if (client_) {
        client_->offer(cached_value_of(module), module.evidence);
        client_.reset();
    }
}

void SharedTier::detect_first(const Evidence& evidence) {
    detects_first_ = true;
    client_.reset();
    builder_.cache.keep(detect_first_id(id_), builder_.world, {{}, evidence});
}

CachedValue SharedTier::fetch_or_run(const ActionId& plan_id, const Plan& plan, Strings& reasons, Observer& observer) {
    const std::unique_ptr<SharedCacheClient> client = connect();
    if (client) {
        if (std::optional<CacheEntry> found = client->fetch(plan_id, builder_.world, builder_.steps.may_compile())) {
            observer.absorb(found->evidence);
            return std::move(*found);
        }
    }
    const BuildOutput output = run_plan(builder_, plan, observer);
    reasons = output.reasons;
    observer.forget(builder_.cache.writable().top());
    if (output.failure) {
        observer.unrepeatable("it failed");
    }
    CachedValue value{to_bytes(output), output.blob};
    if (client) {
        client->offer(value, observer.evidence());
    }
    return value;
}

BuildOutput SharedTier::run(const Plan& plan, Observer& observer) {
    // Two machines seldom have the same environment, so a detection that may have read all of it serves no other.
    const bool is_local = !observer.why_unrepeatable().empty() || observer.has_seen({Fact::Topic::variable_names});
    if (settings_ && !detects_first_ && is_local) {
        observer.forget(builder_.cache.writable().top());
        Evidence evidence = observer.evidence();
        evidence.unrepeatable.clear();
        if (client_) {
            client_->offer({}, evidence);
        }
        detect_first(evidence);
    }
    if (!detects_first_) {
        return run_plan(builder_, plan, observer);
    }
    const ActionId plan_id = id_of_plan(id_, plan, builder_.cache.writable().top());
    BuildOutput output;
    const CacheEntry entry = builder_.cache.remember(
        plan_id, builder_.world, [&](Observer& own) { return fetch_or_run(plan_id, plan, output.reasons, own); });
    read_bytes_into(entry.payload, output);
    output.blob = entry.blob;
    if (!output.failure) {
        observer.absorb(entry.evidence);
    }
    return output;
}

} // namespace kbuild
