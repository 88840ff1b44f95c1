// What the tracer knows of a dispatch from its packet, and the kernel record that it becomes.
#pragma once

#include "queues/client.h"
#include "spool/writer.h"

namespace tracer {

struct SeenDispatch {
  Dispatch dispatch;
  uint32_t grid_size[3];
  uint16_t workgroup_size[3];
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  uint64_t packet_index;
  uint64_t kernel_object;
  hsa::Signal signal;
};

// Gives the dispatch its index, and counts it so that a record that never comes is missed.
SeenDispatch see_dispatch(const Queue& queue, const Kernel& kernel, const hsa::DispatchPacket& packet,
                          uint64_t packet_index);

void write_kernel(spool::Record record, const SeenDispatch& seen, uint64_t runtime_queue);

// For a kernel that HIP reports but whose packet was not seen.
void write_unseen_kernel(const spool::Record& record, uint64_t name_id, uint64_t gpu, uint64_t runtime_queue);

}  // namespace tracer
