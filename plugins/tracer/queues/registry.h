// The app's hardware queues. A queue is intercepted only if the tracer must add packets to it.
#pragma once

#include <vector>

#include "queues/client.h"

namespace tracer {

void hook_queues(std::vector<QueueClient*> clients);

// Null unless this is a queue that goes straight to the hardware and is watched at its doorbell.
const Queue* find_watched_queue(const hsa::Queue* handle);

bool gpu_was_used(uint64_t gpu_index);

}  // namespace tracer
