#include "toolchains/nvidia/listed_command.hpp"

#include "support/text.hpp"

namespace kbuild {

PassCommand ListedCommand::with(const PassInputs& given) const {
    const auto make = [self = *this, given](const std::string& work) {
        const auto placed = [&](const std::string& text) { return replace_all(text, work_mark, work); };
        Step step{.command = self.command, .output = path_in(work, self.results.begin()->second)};
        std::ranges::transform(step.command.argv, step.command.argv.begin(), placed);
        step.command.folder = placed(step.command.folder);
        for (const auto& [name, text] : self.files) {
            step.files[placed(name)] = placed(text);
        }
        for (const auto& [name, file] : self.inputs) {
            step.files[path_in(work, file)] = given.at(name);
        }
        return step;
    };
    return {.make = make, .results = results, .is_worth_caching = is_worth_caching};
}

Pass ListedCommand::as_pass(const std::string& action) const {
    Pass pass{.action = action, .work = [self = *this](const PassInputs& given) { return self.with(given); }};
    for (const auto& [name, file] : inputs) {
        pass.needs.push_back(name);
    }
    for (const auto& [name, file] : results) {
        pass.gives.push_back(name);
    }
    return pass;
}

} // namespace kbuild
