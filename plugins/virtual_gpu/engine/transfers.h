// Copies and fills between GPU addresses, for the copy engine and the runtimes' own kernels alike.
#pragma once

#include <cstdint>

#include "engine/gpu.h"

namespace vgpu {

struct Box {
  uint64_t address, row_bytes, slice_bytes;
};

struct Extent {
  uint64_t bytes, rows, slices;
};

void copy_bytes(const Gpu& gpu, uint64_t to, uint64_t from, uint64_t bytes);
void copy_rows(const Gpu& gpu, const Box& to, const Box& from, const Extent& extent);
void fill_bytes(const Gpu& gpu, uint64_t to, uint64_t bytes, const void* pattern, uint64_t pattern_bytes);

}  // namespace vgpu
