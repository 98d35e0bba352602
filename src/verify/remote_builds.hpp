// A worker on another system has no compilers. It asks its parent for each build, and finds the answer in a file.
#pragma once

#include "session/state.hpp"
#include "verify/protocol.hpp"

namespace kbuild {

/// The worker's side: from now on, the Session's builds are asked for with `send`. Answers come in `folder`.
void build_remotely(SessionState& state, const std::string& folder, const std::function<void(const Message&)>& send);
/// The parent's side: does what a message of the type `remote_build` asks for.
void serve_remote_build(const Session& session, const std::string& folder, const Message& message);

/// Gives a message of the type `built`, and the Spec in one.
Message built_message(const Spec& spec);
Spec spec_in(const Message& message);

} // namespace kbuild
