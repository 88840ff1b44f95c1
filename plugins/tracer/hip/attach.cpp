#include "hip/attach.h"

#include <atomic>

#include "api/thread_calls.h"
#include "hip/callbacks.h"
#include "hip/calls.h"
#include "hip/host_functions.h"
#include "hip/operations.h"
#include "queues/hip_link.h"
#include "queues/registry.h"
#include "threads.h"

namespace tracer::hip {
namespace {

struct Attached {
  std::string path;
  Runtime runtime;
};

std::atomic<bool> met{false};
std::atomic<const Attached*> attached{nullptr};

// HIP reports work in batches, and the last batch only after a synchronise.
void synchronize_devices(const Runtime& runtime) {
  const OwnCalls own;
  const auto get_device = runtime.find<int(int*)>("hipGetDevice");
  const auto set_device = runtime.find<int(int)>("hipSetDevice");
  const auto synchronize = runtime.find<int()>("hipDeviceSynchronize");
  int current = 0;
  int count = 0;
  get_device(&current);
  runtime.find<int(int*)>("hipGetDeviceCount")(&count);
  for (int device = 0; device < count; ++device) {
    if (gpu_was_used(gpu_index_of_hip_device(device)) && set_device(device) == 0) synchronize();
  }
  set_device(current);
}

void report_if_second(const std::string& path) {
  const Attached* first = attached;
  if (first == nullptr || first->path == path) return;
  spool::diagnostic(spool::kWarning, "second_runtime",
                    "the process started a second HIP runtime, " + path +
                        "; its kernels and copies were captured at the HSA level, without calls or streams");
}

uint64_t undelivered() { return undelivered_activities() + unreported_dispatches(); }

}  // namespace

void attach_if_calling() {
  const std::string path = calling_library();
  if (path.empty()) return;
  if (met.exchange(true)) return report_if_second(path);
  const std::optional<Runtime> runtime = identify(path);
  if (!runtime) return;
  describe_functions(*runtime);
  describe_devices(*runtime);
  mend_host_functions(*runtime);
  if (runtime->has_tracer_callback) {
    register_tracer_callback(*runtime);
  } else {
    register_activity_callbacks(*runtime);
  }
  attached = new Attached{path, *runtime};
}

bool is_calling() {
  const Attached* hip = attached;
  return hip != nullptr && (thread_calls.inside_hip || calling_library() == hip->path);
}

void finish() {
  const Attached* hip = attached;
  // A signal handler may call exit in the middle of a HIP call, whose locks are then held.
  if (hip == nullptr || thread_calls.inside_hip) return;
  if (!callbacks_arrive()) {
    spool::diagnostic(
        spool::kWarning, "hip_callback_taken",
        "another tool in the process took HIP's one callback slot, so later HIP calls and GPU work "
        "are missing; turn off the other profiler (torch.profiler, roctracer)");
    return;
  }
  // A kernel that never ends must not keep the app from exiting.
  constexpr uint64_t kGpuPatienceNs = 3000000000;
  constexpr uint64_t kDeliveryPatienceNs = 500000000;
  if (!wait_while_shrinking(running_dispatches, kGpuPatienceNs)) return;
  if (undelivered() == 0 && !hip->runtime.has_tracer_callback) return;
  synchronize_devices(hip->runtime);
  wait_while_shrinking(undelivered, kDeliveryPatienceNs);
}

}  // namespace tracer::hip
