// The bundles that a request can draw on: unpacked ones, and the files that `cache.read_only` names.
#pragma once

#include "cache/bundle/compatibility.hpp"
#include "session/state.hpp"

namespace kbuild {

class BundleIndex {
public:
    explicit BundleIndex(Context& context) : context_(context) {}

    /// The best module that fits. `unloadable` gives, by digest, files that failed to load here and why.
    std::optional<BuiltModule> find(const Request& request, const Fields& fields, const Demand& demand,
                                    const std::map<std::string, std::string>& unloadable);
    /// After `find` gave nothing: why each module for this request was passed over.
    [[nodiscard]] const Strings& incompatibilities() const { return incompatibilities_; }
    /// Those, or else how the request differs from the nearest one of its name. This reads much more.
    Strings explain(const Request& request, const Fields& fields);
    bool holds(const std::string& name);

private:
    /// The newest first. With `mend`, those from files are checked against them.
    const Strings& folders(bool mend = false);
    std::string unpack_tier(const std::string& file, bool mend);

    Context& context_;
    std::optional<Strings> folders_;
    Strings incompatibilities_;
};

} // namespace kbuild
