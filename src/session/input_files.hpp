// The files that went into a module, which no output may replace.
#pragma once

#include "cache/evidence.hpp"
#include "config/profile.hpp"
#include "model/request.hpp"

namespace kbuild {

/// Gives the profile, and the files that the Spec names.
Strings named_files(const Profile& profile, const Spec& spec);
/// Gives the files whose content a build used.
Strings files_read(const Request& request, const Evidence& evidence);
/// Gives the libraries that the loader may bring in with the libraries among `files`, directly or through others.
/// `folder` is searched as well, since the system may have been told to.
Strings libraries_behind(const Strings& files, const std::string& folder, const Variables& variables);

} // namespace kbuild
