// Records the kernels, copies and barriers that HIP reports when they have finished.
#pragma once

#include <cstdint>

#include "hip/runtime.h"

namespace tracer::hip {

// activity_record_t
struct Activity {
  uint32_t domain;
  uint32_t kind;  // An OpenCL command type.
  uint32_t operation;
  uint64_t correlation_id;
  uint64_t begin_ns;
  uint64_t end_ns;
  int32_t device;
  uint64_t queue;
  union {
    uint64_t bytes;
    const char* kernel_name;
  };
};

enum Operation : uint32_t { kDispatch = 0, kCopy = 1, kBarrier = 2, kOperationCount = 3 };

void describe_devices(const Runtime& runtime);

// The index among all GPUs of the device that hipSetDevice knows by this number.
uint64_t gpu_index_of_hip_device(int device);

void record_activity(const Activity& activity, uint64_t correlation_id);

}  // namespace tracer::hip
