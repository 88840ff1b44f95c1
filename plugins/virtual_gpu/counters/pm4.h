// Interprets the PM4 command buffers of aqlprofile and of the HSA runtime.
#pragma once

#include <cstdint>

#include "engine/gpu.h"

namespace vgpu {

// The queue that runs the buffer.
struct Pm4Context {
  Gpu& gpu;
  bool is_idle;
  bool& is_counting;
  uint32_t& position;
};

// `jump` is the INDIRECT_BUFFER command that names the buffer. False if it stopped to wait for the
// queue's kernels; the next call then resumes at `position`.
bool run_command_buffer(Pm4Context& context, const uint32_t* jump);

}  // namespace vgpu
