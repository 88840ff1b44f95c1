// One GPU, as its queues see it.
#pragma once

#include "counters/counters.h"
#include "driver/events.h"
#include "driver/memory.h"
#include "kernels/kernel_table.h"

namespace vgpu {

struct Gpu {
  Gpu(unsigned index, Memory& memory, Events& events) : index(index), memory(memory), events(events) {}

  // Every address in a packet goes through here, which faults as hardware would.
  template <typename T = char>
  T* at(uint64_t address, uint64_t count = 1) const {
    const Allocation allocation = memory.find(index, address, count * sizeof(T));
    return reinterpret_cast<T*>(allocation.backing + (address - allocation.address));
  }

  const unsigned index;
  Memory& memory;
  Events& events;
  Counters counters;
  KernelTable kernels;
};

}  // namespace vgpu
