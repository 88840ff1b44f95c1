// Links the dispatches on HIP's queues to HIP's records of them.
//
// No id does that on every release. But HIP asks the HSA runtime for the times of a dispatch by its
// completion signal, and its record then has exactly those times.
#pragma once

#include <optional>

#include "queues/dispatches.h"

namespace tracer {

void hook_dispatch_times();

void expect_hip_record(const SeenDispatch& seen);

struct TimedDispatch {
  hsa::Times times_ns;
  SeenDispatch seen;
};

// The correlation id only decides between dispatches with equal times.
std::optional<TimedDispatch> take_dispatch(hsa::Times times_ns, uint64_t correlation_id);

// Of the dispatches of that call whose times HIP has read but not reported, the one that ended last.
std::optional<TimedDispatch> take_last_dispatch_of(uint64_t correlation_id);

// When too many dispatches wait for their records they are written without them. This tells whether a record
// that finds no dispatch is one of those.
bool was_written_without_record(hsa::Times times_ns);

uint64_t running_dispatches();
uint64_t unreported_dispatches();

}  // namespace tracer
