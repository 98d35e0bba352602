// For systems that have no tracer.
#include "platform/trace_log.hpp"

namespace kbuild {

std::string_view tracer_bytes() { return {}; }

std::unique_ptr<TraceLog> TraceLog::create(const std::string& /*folder*/) { return nullptr; }

void prefer_huge_pages(Environment& /*environment*/, bool /*is_surely_large*/) {}

} // namespace kbuild
