#include "session/input_files.hpp"

namespace kbuild {

Strings named_files(const Profile& profile, const Spec& spec) {
    Strings paths = profile.files();
    const auto add = [&](const Source& source) {
        if (!source.content) {
            paths.push_back((spec.folder / source.name).string());
        }
    };
    std::ranges::for_each(spec.sources, add);
    if (spec.check) {
        add(*spec.check);
    }
    for (const auto& [text, origin] : spec.origins) {
        append_new(paths, {origin.file});
    }
    return paths;
}

Strings files_read(const Request& request, const Evidence& evidence) {
    Strings paths;
    for (const FileFact& fact : evidence.files) {
        if (fact.expect == FileFact::Expect::content) {
            paths.push_back(path_in(request.root, fact.path));
        }
    }
    return paths;
}

} // namespace kbuild
