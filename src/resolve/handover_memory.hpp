// Remembers, from one edit of a module to the next, why a device compiler handed it over.
// The record has no evidence and no build depends on it. The compiler decides whether its witness still holds.
#pragma once

#include "build/plan.hpp"

namespace kbuild {

class HandoverMemory {
public:
    /// Looks up the record of the plan's module, device compiler and flags.
    HandoverMemory(const Builder& builder, const Plan& plan);

    /// See `Report::handover_witness`. It is empty if nothing is remembered.
    [[nodiscard]] const std::string& witness() const { return witness_; }
    void keep(const std::string& witness);
    void forget() { keep(""); }

private:
    const Builder* builder_;
    ActionId id_;
    std::string witness_;
};

} // namespace kbuild
