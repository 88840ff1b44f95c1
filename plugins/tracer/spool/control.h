// Whether to record now: the app can pause tracing, and --trace-period can limit it to windows.
#pragma once

#include <cstdint>

namespace tracer::spool {

bool recording(uint64_t now_ns);
void set_paused(bool paused);

}  // namespace tracer::spool
