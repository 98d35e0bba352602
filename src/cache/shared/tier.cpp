#include "cache/shared/tier.hpp"

#include "build/traced_scripts.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

/// Of a local record that says not to look before detection, so that a warm load does not ask the server each time.
Digest afresh_id(const Digest& request) { return Key("detected afresh").add(request).digest(); }

Digest plan_id(const Digest& request, const Plan& plan, const std::string& cache) {
    Key key("plan");
    key.add(request).add(to_bytes(plan.launcher, plan.settings.target.gpus, plan.settings.target.missing_features,
                                  plan.settings.static_crt));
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
    return key.add(to_bytes(usage)).digest();
}

} // namespace

Sharing::Sharing(Context& context, const Digest& request)
    : context_(context), request_(request), settings_(shared_settings(context.workshop.profile, context.variables())) {}

std::unique_ptr<SharedCacheClient> Sharing::visit() const {
    return connect_shared_cache(*settings_, context_.cache, context_.workshop.server);
}

std::optional<CacheEntry> Sharing::fetch() {
    after_detection_ = settings_ && context_.cache.find(afresh_id(request_), context_.world);
    visit_ = settings_ && !after_detection_ ? visit() : nullptr;
    std::optional<CacheEntry> entry =
        visit_ ? visit_->fetch(request_, context_.world, !context_.workshop.options.no_compile) : std::nullopt;
    if (entry && entry->blob.path.empty()) {
        detect_first(entry->evidence);
        entry.reset();
    }
    return entry;
}

void Sharing::detect_first(const Evidence& evidence) {
    after_detection_ = true;
    visit_.reset();
    context_.cache.keep(afresh_id(request_), context_.world, {{}, evidence});
}

BuildOutput Sharing::run(const Plan& plan, Observer& observer) {
    // Two machines seldom have the same environment, so a detection that may have read all of it serves no other.
    const bool is_local = !observer.why_unrepeatable().empty() || observer.has_seen(list_of_variables);
    if (settings_ && !after_detection_ && is_local) {
        observer.forget(context_.cache.writable().top());
        Evidence evidence = observer.evidence();
        evidence.unrepeatable.clear();
        if (visit_) {
            visit_->offer({}, evidence); // An entry with no file tells those who wait to do the same.
        }
        detect_first(evidence);
    }
    if (!after_detection_) {
        return run_plan(context_, plan, observer);
    }
    const std::string& cache = context_.cache.writable().top();
    const Digest id = plan_id(request_, plan, cache);
    BuildOutput built;
    const CacheEntry entry = context_.cache.remember(id, context_.world, [&](Observer& own) -> CachedValue {
        const std::unique_ptr<SharedCacheClient> its_visit = visit();
        const bool may_build = !context_.workshop.options.no_compile;
        if (std::optional<CacheEntry> found =
                its_visit ? its_visit->fetch(id, context_.world, may_build) : std::nullopt) {
            own.absorb(found->evidence);
            return std::move(*found);
        }
        built = run_plan(context_, plan, own);
        own.forget(cache);
        if (built.failure) {
            own.unrepeatable("it failed");
        }
        CachedValue result{to_bytes(built), built.blob};
        if (its_visit) {
            its_visit->offer(result, own.evidence());
        }
        return result;
    });
    read_bytes_into(entry.payload, built);
    built.blob = entry.blob;
    if (!built.failure) {
        observer.absorb(entry.evidence);
    }
    return built;
}

void Sharing::offer(const CachedValue& result, const Observer& observer) {
    if (visit_) {
        visit_->offer(result, observer.evidence());
    }
}

} // namespace kbuild
