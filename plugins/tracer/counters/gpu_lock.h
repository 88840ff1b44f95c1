// A GPU has one set of counters, which any process resets when it starts counting.
#pragma once

#include <string>

#include "hsa/agents.h"

namespace tracer::counters {

// Takes the GPU's lock until the process ends or unlock_gpus is called. False if another process has it.
// Where no lock file can be made, it warns and returns true.
bool lock_gpu(const Gpu& gpu, const std::string& folder);

void unlock_gpus();

}  // namespace tracer::counters
