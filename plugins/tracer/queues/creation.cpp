#include "queues/creation.h"

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "hip/attach.h"
#include "hsa/abi.h"
#include "hsa/agents.h"
#include "hsa/functions.h"
#include "hsa/table.h"
#include "queues/client.h"
#include "queues/registry.h"

namespace tracer {
namespace {

using hsa::Function;
using hsa::Status;

Function<Status(hsa::Agent, hsa::QueueDescription*, uint32_t count)> create_described{"hsa_amd_queue_create"};
Function<Status(uint64_t region, uint32_t size, uint32_t type, uint32_t features, hsa::Signal doorbell,
                hsa::Queue**)>
    create_soft{"hsa_soft_queue_create"};
Function<Status(hsa::Queue*, uint32_t priority)> set_priority{"hsa_amd_queue_set_priority"};
Function<Status(hsa::Queue*, uint32_t bits, const uint32_t* mask)> set_unit_mask{"hsa_amd_queue_cu_set_mask"};

decltype(hsa::queue_create)::Pointer next_create;
decltype(create_described)::Pointer next_create_described;
decltype(create_soft)::Pointer next_create_soft;
decltype(hsa::queue_destroy)::Pointer next_destroy;
decltype(hsa::set_profiler_enabled)::Pointer next_set_profiler_enabled;

std::mutex mutex;
// Held while a queue is made, and a client's after it.
std::recursive_mutex creating;
uint32_t queue_count = 0;
auto& clients = *new std::vector<QueueClient*>;

// HIP then writes to the hardware's doorbell itself, where we could not follow with the write index.
bool hip_rings_past_us() {
  const char* setting = getenv("DEBUG_CLR_DIRECT_DOORBELL");
  return setting != nullptr && (atoi(setting) != 0 || setting[0] == 't');
}

// How one request for queues is served.
class Request {
 public:
  explicit Request(hsa::Agent agent) : gpu_(find_gpu(agent)), from_hip_(hip::is_calling()) {}

  // The runtime cannot wrap a cooperative queue.
  bool intercepts(uint32_t type) const {
    return is_watched() && type != hsa::kCooperativeQueue && (!from_hip_ || !clients.empty());
  }

  void adopt(hsa::Queue* handle, bool is_intercepted) const {
    if (gpu_ == nullptr) return set_ignored(handle, true);
    if (!is_watched()) return;
    const std::lock_guard lock(mutex);
    if (WatchedQueue* shared = find_watched_queue(handle)) {
      ++shared->users;
      return;
    }
    hsa::set_profiler_enabled(handle, 1);
    auto* watched =
        new WatchedQueue({handle, gpu_, queue_count++, from_hip_}, is_intercepted ? &clients : nullptr);
    if (is_intercepted) {
      for (QueueClient* client : clients) client->queue_created(watched->queue);
    }
    add_watched_queue(watched);
  }

 private:
  bool is_watched() const { return gpu_ != nullptr && !(from_hip_ && hip_rings_past_us()); }

  const std::lock_guard<std::recursive_mutex> alone_{creating};
  const Gpu* const gpu_;
  const bool from_hip_;
};

Status on_create(hsa::Agent agent, uint32_t size, uint32_t type, hsa::QueueErrorHandler on_error, void* data,
                 uint32_t private_size, uint32_t group_size, hsa::Queue** handle) {
  const Request request(agent);
  const bool intercepted = request.intercepts(type);
  const Status status =
      intercepted
          ? hsa::queue_intercept_create(agent, size, type, on_error, data, private_size, group_size, handle)
          : next_create(agent, size, type, on_error, data, private_size, group_size, handle);
  if (status == hsa::kSuccess) request.adopt(*handle, intercepted);
  return status;
}

// An intercept queue has no descriptor of its own, and its ring always lies in host memory.
Status create_intercepted(hsa::Agent agent, hsa::QueueDescription& wanted) {
  constexpr uint32_t kNormalPriority = 1;
  wanted.queue = nullptr;
  hsa::Queue* handle = nullptr;
  Status status = hsa::queue_intercept_create(agent, wanted.size_in_bytes / sizeof(hsa::Packet), wanted.type,
                                              wanted.on_error, wanted.error_data, wanted.private_size,
                                              UINT32_MAX, &handle);
  if (status != hsa::kSuccess) return status;
  if (wanted.priority != kNormalPriority) status = set_priority(handle, wanted.priority);
  if (status == hsa::kSuccess && wanted.unit_mask_bits != 0) {
    status = set_unit_mask(handle, wanted.unit_mask_bits, wanted.unit_mask);
  }
  if (status == hsa::kSuccess) {
    wanted.queue = handle;
  } else {
    hsa::queue_destroy(handle);
  }
  return status;
}

// Whatever we cannot make ourselves is the runtime's to make, or to refuse in its own words.
Status create_one(hsa::Agent agent, const Request& request, hsa::QueueDescription& wanted) {
  const bool runs_kernels = wanted.engine == hsa::QueueDescription::kComputeEngine;
  const bool intercepted = runs_kernels && request.intercepts(wanted.type) &&
                           wanted.size_in_bytes % sizeof(hsa::Packet) == 0 &&
                           create_intercepted(agent, wanted) == hsa::kSuccess;
  const Status status = intercepted ? hsa::kSuccess : next_create_described(agent, &wanted, 1);
  if (status != hsa::kSuccess) return status;
  if (runs_kernels) {
    request.adopt(wanted.queue, intercepted);
  } else {
    set_ignored(wanted.queue, true);
  }
  return status;
}

// As in the runtime, a failure does not stop the rest, and the first one is returned.
Status on_create_described(hsa::Agent agent, hsa::QueueDescription* descriptions, uint32_t count) {
  if (descriptions == nullptr || count == 0 || descriptions->version != hsa::QueueDescription::kVersion) {
    return next_create_described(agent, descriptions, count);
  }
  const Request request(agent);
  Status first_failure = hsa::kSuccess;
  for (uint32_t index = 0; index < count; ++index) {
    const Status status = create_one(agent, request, descriptions[index]);
    if (first_failure == hsa::kSuccess) first_failure = status;
  }
  return first_failure;
}

Status on_create_soft(uint64_t region, uint32_t size, uint32_t type, uint32_t features, hsa::Signal doorbell,
                      hsa::Queue** handle) {
  const Status status = next_create_soft(region, size, type, features, doorbell, handle);
  if (status == hsa::kSuccess) set_ignored(*handle, true);
  return status;
}

// Null unless this was its last user.
WatchedQueue* release(const hsa::Queue* handle) {
  const std::lock_guard lock(mutex);
  WatchedQueue* watched = find_watched_queue(handle);
  if (watched == nullptr || --watched->users > 0) return nullptr;
  watched->ring.close();
  remove_watched_queue(watched);
  return watched;
}

Status on_destroy(hsa::Queue* handle) {
  set_ignored(handle, false);
  WatchedQueue* released = release(handle);
  if (released == nullptr || !released->interceptor) return next_destroy(handle);
  for (QueueClient* client : clients) client->queue_destroying(released->queue);
  const Status status = next_destroy(handle);
  released->interceptor->close();
  return status;
}

Status on_set_profiler_enabled(hsa::Queue* handle, int enable) {
  return next_set_profiler_enabled(handle, find_watched_queue(handle) != nullptr ? 1 : enable);
}

}  // namespace

void hook_queue_creation(std::vector<QueueClient*> wanted_clients) {
  forget_all_queues();
  clients = std::move(wanted_clients);
  next_create = hsa::queue_create.hook(on_create);
  next_create_described = create_described.hook(on_create_described);
  next_create_soft = create_soft.hook(on_create_soft);
  next_destroy = hsa::queue_destroy.hook(on_destroy);
  next_set_profiler_enabled = hsa::set_profiler_enabled.hook(on_set_profiler_enabled);
}

}  // namespace tracer
