#include "model/fact.hpp"

namespace kbuild {

std::string describe(const Fact& fact) {
    switch (fact.topic) {
    case Fact::Topic::variable:
        return "the environment variable " + fact.subject;
    case Fact::Topic::profile_table:
        return "[" + fact.subject + "] in the profile";
    case Fact::Topic::modification_time:
        return "the time of " + fact.subject;
    case Fact::Topic::devices:
        return "the " + fact.subject + " device or its driver";
    case Fact::Topic::processor:
        return "the processor";
    case Fact::Topic::module_folder:
        return "the module's folder";
    case Fact::Topic::working_folder:
        return "the working folder";
    case Fact::Topic::date:
        return "the date";
    case Fact::Topic::host_name:
        return "the name of this machine";
    case Fact::Topic::variable_names:
        return "the list of environment variables";
    case Fact::Topic::observing:
        return "the setting cache.observe";
    case Fact::Topic::registry:
        return "the registered compilers and libraries";
    }
    return fact.subject;
}

} // namespace kbuild
