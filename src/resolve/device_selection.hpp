// Which devices a request builds for.
#pragma once

#include "model/goal.hpp"
#include "model/registry.hpp"
#include "resolve/settings_reader.hpp"

namespace kbuild {

class DeviceSelection {
public:
    DeviceSelection(const Registry& registry, const SettingsReader& settings, Kind kind, BuildGoal goal)
        : registry_(registry), settings_(settings), kind_(kind), goal_(std::move(goal)) {}

    /// Gives the one device that runs a device module: the goal's, that of `target.device`, or the back end's choice.
    [[nodiscard]] Device chosen(const Backend& backend) const;
    /// Gives the answer to `Fact::Topic::devices`. A record holds only while this stays the same.
    [[nodiscard]] std::string fingerprint(const std::string& backend) const;
    /// Gives what the back end's code must serve. Both its lists are empty if there is no device to build for.
    [[nodiscard]] TargetRequest targets(const Backend& backend, Observer& observer) const;
    /// The same, but throws if there is none.
    [[nodiscard]] TargetRequest required_targets(const Backend& backend, Observer& observer) const;

private:
    [[nodiscard]] std::optional<Device> named_by_setting(const Backend& backend) const;
    [[nodiscard]] std::vector<Device> selected(const Backend& backend) const;

    const Registry& registry_;
    const SettingsReader& settings_;
    Kind kind_;
    BuildGoal goal_;
};

/// Gives the first of each group of devices that run the same code.
std::vector<Device> distinct_devices(const Backend& backend);
/// Throws at `where` if there is no such device.
Device numbered_device(const Backend& backend, int index, const Location& where = {});
/// Says why the back end has no device of the number that was asked for.
std::string why_no_such_device(const Backend& backend);

} // namespace kbuild
