// The shared cache as a tier. It does nothing unless the profile names a server.
//
// A module is looked for before any detection, so a hit starts no process. Where detection must be done afresh, as
// for a script that may read any variable, the module is looked for after that, under what was detected.
#pragma once

#include "build/plan.hpp"
#include "cache/shared/client.hpp"
#include "cache/tier.hpp"
#include "resolve/settings_reader.hpp"

namespace kbuild {

class SharedTier final : public Tier {
public:
    SharedTier(const Builder& builder, const SettingsReader& settings, ServerHealth& health, const Request& request,
               const ActionId& id)
        : builder_(builder), reader_(settings), health_(health), request_(request), id_(id) {}

    std::optional<BuiltModule> find() override;
    void offer(const BuiltModule& module) override;

    /// Stands in for `run_plan`, and shares the result if the module is one that is looked for after detection.
    /// `observer` must have seen all of detection.
    BuildOutput run(const Plan& plan, Observer& observer);

private:
    [[nodiscard]] std::unique_ptr<SharedCacheClient> connect() const;
    /// Notes that, while the evidence holds, this machine must detect before it looks.
    void detect_first(const Evidence& evidence);
    CachedValue fetch_or_run(const ActionId& plan_id, const Plan& plan, Strings& reasons, Observer& observer);

    const Builder& builder_;
    const SettingsReader& reader_;
    ServerHealth& health_;
    const Request& request_;
    ActionId id_;
    std::optional<SharedSettings> settings_;
    bool detects_first_ = false;
    std::unique_ptr<SharedCacheClient> client_;
};

} // namespace kbuild
