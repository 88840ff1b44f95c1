// Records calls to the HSA runtime (--hsa-trace).
#pragma once

namespace tracer::hsa {

// After every other hook, so that a call's record covers what the app waited for.
void hook_calls();

}  // namespace tracer::hsa
