// Puts off HIP's freeing of memory and signals until the signal handlers that may still read them have run.
#pragma once

#include <atomic>
#include <cstdint>

#include "api/thread_calls.h"
#include "hip/runtime.h"

namespace tracer::hip {

void watch_frees(const Runtime& runtime);

// While this is on, what HIP frees on this thread outlives all the handlers that are pending at that time.
// So does the memory that a call on another thread frees, if it overlaps that time: waits and launches hold
// streams, and may be the last to let go of one.
void set_destroying(bool on);

inline std::atomic<uint64_t> ended_destructions{0};

// At the start of a HIP call or a handler.
inline void disregard_ended_destructions(ThreadCalls& calls) {
  calls.destructions_before = ended_destructions.load(std::memory_order_acquire);
}

// Returns the number to give to `handler_is_done`.
uint64_t handler_is_pending();
void handler_is_done(uint64_t number);

// Waits a moment at most. One that ran during the HSA runtime's shutdown would free into a destroyed pool.
void await_handlers();

}  // namespace tracer::hip
