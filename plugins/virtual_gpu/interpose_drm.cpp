// The libdrm calls with which ROCm opens a GPU's render node and asks for its name.
#include <fcntl.h>
#include <unistd.h>

#include <cstdint>

#include "clock.h"
#include "driver/device_file.h"

namespace {

struct Device {
  int descriptor;
};

struct GpuInfo {
  uint32_t asic_id, chip_rev, chip_external_rev, family_id;
  uint64_t ids_flags, max_engine_clock, max_memory_clock;
  uint32_t shader_engines, arrays_per_engine, quad_shader_pipes, max_quad_shader_pipes;
  uint32_t cache_entries_per_quad_pipe, graphics_contexts, render_backend_pipes, enabled_pipes_mask;
  uint32_t counter_frequency_khz;
  uint32_t rest[85];
};
static_assert(sizeof(GpuInfo) == 416);

constexpr uint32_t kFamilyArcticIslands = 141;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int drmOpenRender(int /*minor*/) { return vgpu::open_device(); }

int drmClose(int descriptor) { return close(descriptor); }

int amdgpu_device_initialize(int descriptor, uint32_t* major, uint32_t* minor, void** device) {
  *major = 3;
  *minor = 49;
  *device = new Device{fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
  return 0;
}

int amdgpu_device_deinitialize(void* handle) {
  const auto* device = static_cast<Device*>(handle);
  if (device) close(device->descriptor);
  delete device;
  return 0;
}

int amdgpu_device_get_fd(void* device) { return static_cast<Device*>(device)->descriptor; }

const char* amdgpu_get_marketing_name(void* /*device*/) { return "rocprof-py virtual GPU"; }

int amdgpu_query_gpu_info(void* /*device*/, void* result) {
  GpuInfo info{};
  info.family_id = kFamilyArcticIslands;
  info.counter_frequency_khz = vgpu::kNsPerSecond / vgpu::kNsPerTick / 1000;
  *static_cast<GpuInfo*>(result) = info;
  return 0;
}
}
#pragma GCC visibility pop
