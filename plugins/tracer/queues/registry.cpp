#include "queues/registry.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "hip/attach.h"
#include "hsa/functions.h"
#include "queues/interception.h"
#include "queues/own_timing.h"
#include "spool/writer.h"

namespace tracer {
namespace {

// Read without a lock at every doorbell, so it is a fixed array; the driver allows far fewer queues.
constexpr size_t kMostQueues = 4096;
struct Slot {
  std::atomic<const hsa::Queue*> handle;
  const Queue* queue;
  bool intercepted;
};
Slot slots[kMostQueues];
std::atomic<size_t> used_slots{0};

std::mutex mutex;
std::atomic<uint32_t> queue_count{0};
std::atomic<uint64_t> used_gpus{0};
auto& interceptors = *new std::map<const hsa::Queue*, std::shared_ptr<Interceptor>>;
auto& clients = *new std::vector<QueueClient*>;

decltype(hsa::queue_create)::Pointer next_queue_create;
decltype(hsa::queue_destroy)::Pointer next_queue_destroy;

Slot* find_slot(const hsa::Queue* handle) {
  Slot* const end = slots + used_slots.load(std::memory_order_acquire);
  Slot* const found = std::find_if(slots, end, [&](const Slot& slot) { return slot.handle == handle; });
  return found != end ? found : nullptr;
}

void remember(const Queue* queue, std::shared_ptr<Interceptor> interceptor) {
  const std::lock_guard lock(mutex);
  const bool intercepted = interceptor != nullptr;
  interceptors[queue->handle] = std::move(interceptor);
  Slot* slot = find_slot(nullptr);
  if (slot == nullptr && used_slots == kMostQueues) return;
  if (slot == nullptr) slot = &slots[used_slots++];
  slot->queue = queue;
  slot->intercepted = intercepted;
  slot->handle = queue->handle;
}

// Added packets would leave the app less room than it has untraced. HIP reads a queue's size from the queue.
uint32_t room_for_added_packets(hsa::Agent agent, uint32_t size) {
  uint32_t largest = size;
  hsa::agent_get_info(agent, hsa::kAgentQueueMaxSize, &largest);
  return std::max(size, std::min(size * 4, largest));
}

hsa::Status on_queue_create(hsa::Agent agent, uint32_t size, uint32_t type, hsa::QueueErrorHandler on_error,
                            void* data, uint32_t private_size, uint32_t group_size, hsa::Queue** handle) {
  constexpr uint32_t kCooperativeQueue = 2;
  const Gpu* gpu = find_gpu(agent);
  const bool from_hip = hip::is_calling();
  // A GPU has one cooperative queue, which its users share and the runtime cannot wrap.
  const bool intercepted = gpu != nullptr && type != kCooperativeQueue && (!from_hip || !clients.empty());
  if (intercepted && from_hip) size = room_for_added_packets(agent, size);
  const hsa::Status status =
      intercepted
          ? hsa::queue_intercept_create(agent, size, type, on_error, data, private_size, group_size, handle)
          : next_queue_create(agent, size, type, on_error, data, private_size, group_size, handle);
  if (status != hsa::kSuccess || gpu == nullptr || find_slot(*handle) != nullptr) return status;

  const auto* queue = new Queue{*handle, gpu, queue_count++, from_hip, type == kCooperativeQueue};
  used_gpus |= uint64_t{1} << gpu->index % 64;
  std::shared_ptr<Interceptor> interceptor;
  if (intercepted) {
    interceptor = intercept(*queue, clients);
    for (QueueClient* client : clients) client->queue_created(*queue);
  }
  remember(queue, std::move(interceptor));
  return status;
}

hsa::Status on_queue_destroy(hsa::Queue* handle) {
  if (Slot* slot = handle != nullptr ? find_slot(handle) : nullptr) {
    if (slot->intercepted) {
      for (QueueClient* client : clients) client->queue_destroying(*slot->queue);
      forget_timed_queue(*slot->queue);
    }
    slot->handle = nullptr;
  }
  std::unique_lock lock(mutex);
  const auto kept_until_destroyed = interceptors.extract(handle);
  lock.unlock();
  return next_queue_destroy(handle);
}

}  // namespace

void hook_queues(std::vector<QueueClient*> wanted_clients) {
  clients = std::move(wanted_clients);
  next_queue_create = hsa::queue_create.hook(on_queue_create);
  next_queue_destroy = hsa::queue_destroy.hook(on_queue_destroy);
}

const Queue* find_watched_queue(const hsa::Queue* handle) {
  const Slot* slot = find_slot(handle);
  return slot != nullptr && !slot->intercepted ? slot->queue : nullptr;
}

bool gpu_was_used(uint64_t gpu_index) { return (used_gpus >> gpu_index % 64 & 1) != 0; }

}  // namespace tracer
