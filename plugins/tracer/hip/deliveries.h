// Counts the batches of records that HIP has yet to deliver. It does that from a signal handler on the HSA
// runtime's thread, which may run after the app's synchronise has returned.
#pragma once

#include <cstdint>

namespace tracer::hip {

void hook_deliveries();

uint64_t pending_deliveries();

}  // namespace tracer::hip
