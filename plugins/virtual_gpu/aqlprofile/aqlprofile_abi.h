// The types of hsa_ven_amd_aqlprofile.h that counters use.
#pragma once

#include <cstdint>

namespace vgpu::aqlprofile {

enum Status : uint32_t { kSuccess = 0, kError = 0x1000 };

enum Info : uint32_t {
  kCommandBufferSize = 0,
  kDataSize = 1,
  kData = 2,
  kBlockSlots = 4,
  kBlockId = 5,
  kEnableCommand = 6,
  kDisableCommand = 7,
  kWaitCommand = 8,
};

struct Event {
  uint32_t block_name, block_index, counter_id;
};

struct Buffer {
  void* ptr;
  uint32_t size;
};

constexpr uint32_t kCounterProfile = 0;

struct Profile {
  uint64_t agent;
  uint32_t type;
  const Event* events;
  uint32_t event_count;
  const void* parameters;
  uint32_t parameter_count;
  Buffer output_buffer, command_buffer;
};

struct Sample {
  uint32_t sample_id;
  alignas(8) Event event;
  uint64_t result;
};

struct BlockQuery {
  const char* name;
  uint32_t id, instance_count;
};

using SampleCallback = Status (*)(Info kind, Sample* sample, void* data);

}  // namespace vgpu::aqlprofile
