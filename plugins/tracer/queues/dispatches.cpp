#include "queues/dispatches.h"

#include "api/thread_calls.h"
#include "spool/control.h"

namespace tracer {

SeenDispatch see_dispatch(const Queue& queue, const Kernel& kernel, const hsa::DispatchPacket& packet,
                          uint64_t packet_index) {
  const ThreadCalls& calls = located(thread_calls);
  const bool tracing = calls.inside_hip ? calls.hip_id != kPausedCall : spool::recording(spool::now_ns());
  const uint64_t call = queue.from_hip ? calls.hip_id : calls.hsa_id;
  Dispatch dispatch{&queue, &kernel, spool::kUnknown, tracing ? call : 0, tracing && !kernel.internal};
  if (dispatch.recorded)
    dispatch.index = spool::header().dispatch_count.fetch_add(1, std::memory_order_relaxed);
  return {dispatch,
          {packet.grid_size[0], packet.grid_size[1], packet.grid_size[2]},
          {packet.workgroup_size[0], packet.workgroup_size[1], packet.workgroup_size[2]},
          packet.group_segment_size,
          packet.private_segment_size,
          packet_index,
          packet.kernel_object,
          packet.completion_signal};
}

void write_kernel(spool::Record record, const SeenDispatch& seen, uint64_t runtime_queue) {
  const Kernel& kernel = *seen.dispatch.kernel;
  const Queue& queue = *seen.dispatch.queue;
  record.code = kernel.wave_size;
  const auto pair = [](uint64_t low, uint64_t high) { return low | high << 32; };
  spool::write(record, {kernel.name_id, queue.gpu->index, runtime_queue, seen.dispatch.index,
                        pair(queue.id, seen.grid_size[0]), pair(seen.grid_size[1], seen.grid_size[2]),
                        pair(seen.workgroup_size[0], seen.workgroup_size[1]),
                        pair(seen.workgroup_size[2], seen.lds_bytes), pair(seen.scratch_bytes, kernel.vgprs),
                        pair(kernel.accum_vgprs, kernel.sgprs), seen.packet_index, seen.kernel_object,
                        seen.signal.handle});
}

void write_unseen_kernel(const spool::Record& record, uint64_t name_id, uint64_t gpu,
                         uint64_t runtime_queue) {
  spool::write(record, {name_id, gpu, runtime_queue});
}

}  // namespace tracer
