// Puts off HIP's freeing of memory and signals until the signal handlers that may still read them have run.
//
// That is not enough at exit, where HIP destroys the maps and devices that a late handler goes on to change.
// There the exiting thread waits for the handlers that are due, before each thing that it frees.
#pragma once

#include <atomic>
#include <cstdint>

#include "api/thread_calls.h"
#include "hip/runtime.h"
#include "hsa/abi.h"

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

// It is due once the signal is below the limit. Returns the number to give to `handler_is_done`.
uint64_t handler_is_pending(hsa::Signal signal, int64_t limit);
void handler_is_done(uint64_t number);

// Before the HSA runtime shuts down: one that ran meanwhile would free into a destroyed pool.
void await_last_handlers();

}  // namespace tracer::hip
