// Keeps hipStreamAddCallback and hipLaunchHostFunc from hanging under a profiler in ROCm 5.2 to 5.5.
//
// The signal of a host function starts at 2. The GPU lowers it to 1, and HIP's handler then runs the function
// and lowers it to 0. With a profiler, the handler first waits for all signals of its batch to be 0, its own
// among them. So its one look at that signal is answered with 0.
#pragma once

#include "hip/runtime.h"

namespace tracer::hip {

void mend_host_functions(const Runtime& runtime);

}  // namespace tracer::hip
