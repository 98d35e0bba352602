#include "session/request_scope.hpp"

#include "build/traced_scripts.hpp"
#include "session/background_job.hpp"

namespace kbuild {
namespace {

std::string cache_folder_of(const SettingsReader& settings, const Variables& variables) {
    if (const std::optional<TomlValue> chosen = settings.profile.demanded("cache.dir", settings.variables())) {
        return settings.profile.path(*chosen, settings.variables());
    }
    return host::cache_folder(variables);
}

Strings read_only_caches(const SettingsReader& settings) {
    TomlValue list = settings.profile.demanded("cache.read_only", settings.variables()).value_or(TomlValue{});
    // The environment gives the list as one text.
    for (const std::string& text : split(list.text, std::string(1, host::list_separator()))) {
        list.items.push_back({.text = text, .base = is_absolute(text) ? "" : working_folder()});
    }
    Strings paths;
    for (const TomlValue& item : list.items) {
        paths.push_back(settings.profile.path(item, settings.variables()));
    }
    return paths;
}

CacheOptions cache_options(const SessionState& state, const SettingsReader& settings,
                           const Cancellation& cancellation) {
    // A request that may not compile must not hand its failure to one that may.
    const auto describe_settings = [&state] { return to_bytes(state.profile.user().str(), state.options.no_compile); };
    return {.folder = cache_folder_of(settings, state.variables),
            .trusted = state.profile.user().is_true("cache.trusted"),
            .read_only = read_only_caches(settings),
            .temporary_folders = host::temporary_folders(state.variables),
            .events = state.events,
            .cancellation = cancellation,
            .settings = describe_settings,
            .environment = [&state] { return to_bytes(state.variables.all()); }};
}

std::string names_of_variables(const Variables& variables) {
    Strings names;
    for (const auto& [name, text] : variables.all()) {
        if (!text.empty() && !is_withheld_variable(name)) {
            names.push_back(name);
        }
    }
    return join(names, "=");
}

std::string answer(const Fact& fact, const SessionState& state, const RequestScope& scope) {
    switch (fact.topic) {
    case Fact::Topic::variable:
        return state.variables.get(fact.subject);
    case Fact::Topic::profile_table:
        return state.profile.fingerprint(fact.subject);
    case Fact::Topic::modification_time:
        return std::to_string(stamp_of(scope.world.locate(fact.subject)).modified);
    case Fact::Topic::devices:
        return scope.devices.fingerprint(fact.subject);
    case Fact::Topic::processor:
        return host::processor().identity;
    case Fact::Topic::module_folder:
        return scope.world.root;
    case Fact::Topic::working_folder:
        return working_folder();
    case Fact::Topic::date:
        return host::day_of(now());
    case Fact::Topic::host_name:
        return host::name();
    case Fact::Topic::variable_names:
        return names_of_variables(state.variables);
    case Fact::Topic::observing:
        return state.profile.user().text_at("cache.observe", "true");
    case Fact::Topic::registry:
        return state.registry.fingerprint(
            [&](const std::string& path) { return scope.world.digest(path, stamp_of(path)).hex(); });
    }
    return "";
}

std::string describe_job(const SessionState& state, Cache& cache, const std::string& ticket, const std::string& order) {
    return to_bytes(BackgroundJob{.profile = state.profile.choice(),
                                  .settings = state.options.settings,
                                  .vocabulary = state.registry.vocabulary(),
                                  .ticket = ticket,
                                  .is_shared = cache.options().trusted,
                                  .order = order});
}

} // namespace

RequestScope::RequestScope(SessionState& state, std::string root, Kind kind, BuildGoal goal, Cancel cancel)
    : cancellation{std::move(cancel), state.options.cancel}, settings(state.profile, state.variables),
      devices(state.registry, settings, kind, std::move(goal)),
      cache(cache_options(state, settings, cancellation), state.digests),
      world{.root = std::move(root),
            .value = [this, &state](const Fact& fact) { return answer(fact, state, *this); },
            .digest = [this](const std::string& path, const Stamp& stamp) { return cache.digest(path, stamp); }},
      processes(cache, state.variables, state.jobs, state.events, cancellation),
      steps(state.events, !state.options.no_compile),
      background(cache, processes, state.background_watch, *state.background,
                 [this, &state](const std::string& ticket, const std::string& order) {
                     return describe_job(state, cache, ticket, order);
                 }),
      builder{cache, world, processes, steps, state.jobs, state.events, background},
      resolver{settings, state.registry, devices, builder} {}

std::uint64_t RequestScope::cache_limit() const {
    return parse_size(settings.profile.get("cache.max_size", settings.variables()).value());
}

void RequestScope::trim_cache(const std::string& spared) {
    cache.writable().keep_within(cache_limit(), steps.request_start(), spared);
}

void RequestScope::trim_cache_after(const Error& error) {
    if (steps.any_ran()) {
        trim_cache(parent_of(error.details().log));
    }
}

} // namespace kbuild
