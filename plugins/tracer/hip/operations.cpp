#include "hip/operations.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "api/strings.h"
#include "api/thread_calls.h"
#include "hsa/agents.h"
#include "queues/dispatches.h"
#include "queues/hip_link.h"
#include "queues/kernels.h"
#include "spool/control.h"

namespace tracer::hip {
namespace {

// Indexed by the device number in HIP's records.
auto& gpu_indexes = *new std::vector<uint64_t>;
auto& hip_devices = *new std::vector<uint64_t>;
bool records_have_details = false;

// HIP numbers the GPUs in the order of this list, up to its first invalid entry.
std::vector<uint64_t> visible_gpus() {
  const char* list = getenv("HIP_VISIBLE_DEVICES");
  if (list == nullptr || list[0] == 0) list = getenv("CUDA_VISIBLE_DEVICES");
  std::vector<uint64_t> visible;
  if (list == nullptr || list[0] == 0) {
    for (const Gpu& gpu : gpus()) visible.push_back(gpu.index);
    return visible;
  }
  std::istringstream entries(list);
  for (uint64_t index; entries >> index && index < gpus().size(); entries.ignore()) {
    if (std::find(visible.begin(), visible.end(), index) == visible.end()) visible.push_back(index);
  }
  return visible;
}

uint64_t gpu_index(int32_t device) {
  return static_cast<size_t>(device) < gpu_indexes.size() ? gpu_indexes[device] : spool::kUnknown;
}

bool is_wanted(const Activity& activity, uint64_t correlation_id) {
  return correlation_id == 0 ? spool::recording(activity.begin_ns) : correlation_id != kPausedCall;
}

const char* name_of(const Activity& dispatch) {
  return records_have_details ? dispatch.kernel_name : nullptr;
}

bool is_internal(const Activity& dispatch) {
  return name_of(dispatch) != nullptr && is_internal_kernel(name_of(dispatch));
}

// In a graph, ROCm 6.3 can report the times of the closing barrier in place of the last kernel's.
std::optional<TimedDispatch> find_dispatch(const Activity& activity, uint64_t correlation_id) {
  constexpr uint32_t kGraphCommand = 0x11F1;
  const auto timed = take_dispatch({activity.begin_ns, activity.end_ns}, correlation_id);
  const bool may_be_barrier = activity.kind == kGraphCommand && correlation_id != 0 && !is_internal(activity);
  return !timed && may_be_barrier ? take_last_dispatch_of(correlation_id) : timed;
}

// Tracing may have been switched between a call and its dispatch; a kernel is kept if either was traced.
void record_dispatch(const Activity& activity, uint64_t correlation_id) {
  const uint64_t call = correlation_id != kPausedCall ? correlation_id : 0;
  spool::Record record{spool::kKernel, 0, call, activity.begin_ns, activity.end_ns};
  if (const auto timed = find_dispatch(activity, correlation_id)) {
    record.begin_ns = timed->times_ns.start;
    record.end_ns = timed->times_ns.end;
    if (timed->seen.dispatch.recorded || call != 0) write_kernel(record, timed->seen, activity.queue);
    return;
  }
  const bool written = !is_internal(activity) && was_written_without_record({record.begin_ns, record.end_ns});
  if (written || !is_wanted(activity, correlation_id)) return;
  const char* name = name_of(activity);
  write_unseen_kernel(record, name != nullptr ? intern(name) : spool::kUnknown, gpu_index(activity.device),
                      activity.queue);
}

}  // namespace

void describe_devices(const Runtime& runtime) {
  records_have_details = runtime.has_tracer_callback;
  hip_devices = visible_gpus();
  if (!runtime.devices_are_nodes) {
    gpu_indexes = hip_devices;
    return;
  }
  for (const Gpu& gpu : gpus()) {
    gpu_indexes.resize(std::max<size_t>(gpu_indexes.size(), gpu.node + 1), spool::kUnknown);
    gpu_indexes[gpu.node] = gpu.index;
  }
}

uint64_t gpu_index_of_hip_device(int device) {
  return static_cast<size_t>(device) < hip_devices.size() ? hip_devices[device] : spool::kUnknown;
}

void record_activity(const Activity& activity, uint64_t correlation_id) {
  if (activity.operation == kDispatch) return record_dispatch(activity, correlation_id);
  if (!is_wanted(activity, correlation_id)) return;
  const bool has_bytes = activity.operation == kCopy && activity.bytes != 0;
  spool::write({spool::kHipOperation, static_cast<uint16_t>(activity.operation), correlation_id,
                activity.begin_ns, activity.end_ns},
               {activity.kind, gpu_index(activity.device), activity.queue,
                has_bytes ? activity.bytes : spool::kUnknown});
}

}  // namespace tracer::hip
