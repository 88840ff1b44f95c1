// The GPUs' page tables: which addresses exist, what backs them and which GPU may touch them.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "driver/kfd_abi.h"
#include "settings.h"

namespace vgpu {

struct Allocation {
  uint64_t address;
  uint64_t bytes;
  char* backing;  // differs from `address` for pinned host memory and private device memory
  uint32_t flags;
  unsigned owner;
  uint32_t mapped_gpus;  // a bit for each
};

class Memory {
 public:
  // These return 0 or an errno. An allocation's handle is its address.
  int allocate(unsigned gpu, kfd::AllocateMemory& request);
  int free(uint64_t handle);
  int set_mapped(uint64_t handle, unsigned gpu, bool mapped);

  uint64_t available_bytes(unsigned gpu) const;

  // Null until the runtime has allocated the GPU's page of doorbells.
  uint64_t* doorbells(unsigned gpu) const { return doorbells_[gpu]; }

  // The allocation that holds the whole range. Faults unless there is one and it is mapped to that GPU.
  Allocation find(unsigned gpu, uint64_t address, uint64_t bytes) const;

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, Allocation> allocations_;
  uint64_t used_bytes_[kMaxGpus] = {};
  std::atomic<uint64_t*> doorbells_[kMaxGpus] = {};
};

// What a doorbell holds while nobody has rung it.
constexpr uint64_t kSilentDoorbell = UINT64_MAX;

}  // namespace vgpu
