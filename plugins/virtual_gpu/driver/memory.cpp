#include "driver/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "hardware.h"
#include "log.h"

namespace vgpu {
namespace {

bool is_hidden_from_cpu(uint32_t flags) {
  return settings().private_memory && (flags & kfd::kDeviceMemory) && !(flags & kfd::kVisibleToCpu);
}

// The runtime has only reserved the addresses, and it never maps some of them itself.
void* back(const kfd::AllocateMemory& request) {
  if (request.flags & kfd::kUserPointer) return reinterpret_cast<void*>(request.mmap_offset);
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  constexpr int kProtection = PROT_READ | PROT_WRITE;
  if (is_hidden_from_cpu(request.flags)) return mmap(nullptr, request.size, kProtection, kFlags, -1, 0);
  return mmap(reinterpret_cast<void*>(request.va_addr), request.size, kProtection, kFlags | MAP_FIXED, -1, 0);
}

}  // namespace

int Memory::allocate(unsigned gpu, kfd::AllocateMemory& request) {
  if (request.va_addr == 0 || request.size == 0) return EINVAL;
  const std::lock_guard lock(mutex_);
  const uint64_t device_bytes = request.flags & kfd::kDeviceMemory ? request.size : 0;
  if (device_bytes > kDeviceMemoryBytes - used_bytes_[gpu]) return ENOMEM;
  void* backing = back(request);
  if (backing == MAP_FAILED) return ENOMEM;

  used_bytes_[gpu] += device_bytes;
  if (request.flags & kfd::kDoorbells) {
    std::fill_n(static_cast<uint64_t*>(backing), request.size / sizeof(uint64_t), kSilentDoorbell);
    doorbells_[gpu] = static_cast<uint64_t*>(backing);
  }
  request.handle = request.va_addr;
  allocations_[request.handle] = {request.va_addr, request.size, static_cast<char*>(backing),
                                  request.flags,   gpu,          0};
  log(LogLevel::kCalls, "allocate %lu bytes at %#lx, flags %#x", request.size, request.va_addr,
      request.flags);
  return 0;
}

int Memory::free(uint64_t handle) {
  const std::lock_guard lock(mutex_);
  const auto entry = allocations_.extract(handle);
  if (!entry) return EINVAL;
  const Allocation& allocation = entry.mapped();
  if (allocation.flags & kfd::kDeviceMemory) used_bytes_[allocation.owner] -= allocation.bytes;
  if (allocation.flags & kfd::kDoorbells) doorbells_[allocation.owner] = nullptr;
  if (is_hidden_from_cpu(allocation.flags)) munmap(allocation.backing, allocation.bytes);
  return 0;
}

int Memory::set_mapped(uint64_t handle, unsigned gpu, bool mapped) {
  const std::lock_guard lock(mutex_);
  const auto entry = allocations_.find(handle);
  if (entry == allocations_.end()) return EINVAL;
  uint32_t& gpus = entry->second.mapped_gpus;
  gpus = mapped ? gpus | 1u << gpu : gpus & ~(1u << gpu);
  return 0;
}

uint64_t Memory::available_bytes(unsigned gpu) const {
  const std::lock_guard lock(mutex_);
  return kDeviceMemoryBytes - used_bytes_[gpu];
}

Allocation Memory::find(unsigned gpu, uint64_t address, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const char* problem = "is not allocated";
  if (auto above = allocations_.upper_bound(address); above != allocations_.begin()) {
    const Allocation& allocation = std::prev(above)->second;
    const uint64_t offset = address - allocation.address;
    if (offset <= allocation.bytes && bytes <= allocation.bytes - offset) {
      if (allocation.mapped_gpus >> gpu & 1) return allocation;
      problem = "is not mapped to that GPU";
    }
  }
  fault("memory access fault on GPU %u: the range of %lu bytes at %#lx %s", gpu, bytes, address, problem);
}

}  // namespace vgpu
