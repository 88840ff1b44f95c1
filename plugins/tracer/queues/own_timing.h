// Times the kernels that HIP does not report: those of programs that use HSA itself, and of an unknown HIP.
//
// The app may reuse its completion signal at once, so the kernel gets one of ours. The app's goes on a
// barrier right behind it: the app waits for the GPU, never for a thread of ours.
#pragma once

#include "queues/dispatches.h"

namespace tracer {

void hook_own_timing();

void time_dispatch(const SeenDispatch& seen, Submission& submission);

// The signal is now another packet's, and its times are no longer a kernel's.
void forget_timed_signal(hsa::Signal app_signal);

void forget_timed_queue(const Queue& queue);

uint64_t unrecorded_timed_dispatches();

// Records the kernels that are still running, if they end soon, and calls the runtime no more.
void finish_own_timing();

}  // namespace tracer
