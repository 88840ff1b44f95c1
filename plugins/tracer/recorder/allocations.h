// The memory that a kernel could be handed, as seen by the HSA runtime.
#pragma once

#include <cstdint>
#include <vector>

namespace tracer::recorder {

struct Allocation {
  uint64_t address;  // As the GPU sees it.
  uint64_t bytes;
  const char* kind;  // "device", "pinned", "registered" or "managed"
  const char* host;  // Where the CPU finds it, unless it is device memory.
};

void hook_allocations();
std::vector<Allocation> live_allocations();

// False unless the range lies in one live allocation.
bool read_allocated(uint64_t address, uint64_t bytes, char* into);

// For a range that is known to stay alive.
bool read_through_hsa(uint64_t address, uint64_t bytes, char* into);

}  // namespace tracer::recorder
