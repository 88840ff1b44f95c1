// Reads the packets that HIP submits, as it rings the doorbell. The queue stays the hardware's own: nothing
// is added, copied or held back.
#pragma once

namespace tracer {

void hook_doorbells();

}  // namespace tracer
