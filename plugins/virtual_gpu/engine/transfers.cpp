#include "engine/transfers.h"

#include <algorithm>
#include <cstring>

namespace vgpu {

void copy_bytes(const Gpu& gpu, uint64_t to, uint64_t from, uint64_t bytes) {
  if (bytes) std::memmove(gpu.at(to, bytes), gpu.at(from, bytes), bytes);
}

void copy_rows(const Gpu& gpu, const Box& to, const Box& from, const Extent& extent) {
  for (uint64_t slice = 0; slice < extent.slices; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row) {
      copy_bytes(gpu, to.address + slice * to.slice_bytes + row * to.row_bytes,
                 from.address + slice * from.slice_bytes + row * from.row_bytes, extent.bytes);
    }
  }
}

void fill_bytes(const Gpu& gpu, uint64_t to, uint64_t bytes, const void* pattern, uint64_t pattern_bytes) {
  if (bytes == 0 || pattern_bytes == 0) return;
  char* target = gpu.at(to, bytes);
  std::memcpy(target, pattern, std::min(bytes, pattern_bytes));
  for (uint64_t filled = pattern_bytes; filled < bytes; filled *= 2) {
    std::memcpy(target + filled, target, std::min(filled, bytes - filled));
  }
}

}  // namespace vgpu
