#include "queues/doorbells.h"

#include <algorithm>

#include "hsa/functions.h"
#include "queues/hip_link.h"
#include "queues/kernels.h"
#include "queues/registry.h"
#include "thread_storage.h"

namespace tracer {
namespace {

// The slots of a ring that this thread has reserved, and that have not been read yet.
struct Reservation {
  const Queue* queue;
  uint64_t doorbell;
  uint64_t next;
  uint64_t end;
};
thread_local Reservation reservation;

decltype(hsa::queue_add_write_index)::Pointer next_add_write_index;
decltype(hsa::signal_store)::Pointer next_store_release;
decltype(hsa::signal_store)::Pointer next_store_relaxed;
decltype(hsa::signal_store) signal_store_relaxed{"hsa_signal_store_relaxed"};

// The GPU may take a packet before the doorbell rings. It then resets the type and leaves the rest.
void read_packet(const Queue& queue, const hsa::Packet& packet, uint64_t index) {
  const hsa::PacketType type = packet.type();
  if (type != hsa::kDispatchPacket && type != hsa::kInvalidPacket && type != hsa::kVendorPacket) return;
  const Kernel* kernel = find_kernel(packet.dispatch.kernel_object, *queue.gpu);
  if (kernel == nullptr) return;
  expect_hip_record(see_dispatch(queue, *kernel, packet.dispatch, index));
}

void read_packets(Reservation& reserved, uint64_t end) {
  const hsa::Queue& ring = *reserved.queue->handle;
  const auto* packets = static_cast<const hsa::Packet*>(ring.base_address);
  for (; reserved.next < end; ++reserved.next)
    read_packet(*reserved.queue, packets[reserved.next & (ring.size - 1)], reserved.next);
}

uint64_t on_add_write_index(const hsa::Queue* handle, uint64_t count) {
  Reservation& reserved = located(reservation);
  const Queue* queue = find_watched_queue(handle);
  // HIP may write several packets before it rings once.
  if (queue != nullptr && queue == reserved.queue) read_packets(reserved, reserved.end);
  const uint64_t first = next_add_write_index(handle, count);
  if (queue != nullptr && queue->from_hip)
    reserved = {queue, handle->doorbell_signal.handle, first, first + count};
  return first;
}

void before_store(hsa::Signal signal, int64_t value) {
  Reservation& reserved = located(reservation);
  if (signal.handle != reserved.doorbell || reserved.next == reserved.end) return;
  read_packets(reserved, std::min(reserved.end, static_cast<uint64_t>(value) + 1));
}

void on_store_release(hsa::Signal signal, int64_t value) {
  before_store(signal, value);
  next_store_release(signal, value);
}

void on_store_relaxed(hsa::Signal signal, int64_t value) {
  before_store(signal, value);
  next_store_relaxed(signal, value);
}

}  // namespace

void hook_doorbells() {
  next_add_write_index = hsa::queue_add_write_index.hook(on_add_write_index);
  next_store_release = hsa::signal_store.hook(on_store_release);
  next_store_relaxed = signal_store_relaxed.hook(on_store_relaxed);
}

}  // namespace tracer
