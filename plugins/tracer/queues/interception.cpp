#include "queues/interception.h"

#include <unistd.h>

#include <algorithm>

#include "hsa/functions.h"
#include "queues/hip_link.h"
#include "queues/kernels.h"
#include "queues/own_timing.h"

namespace tracer {
namespace {

hsa::Function<hsa::Status(hsa::Queue*, hsa::InterceptHandler, void*)> intercept_register{
    "hsa_amd_queue_intercept_register"};

// ROCm 5 aborts when the ring behind an intercept queue overflows, and hides how full it is. So a barrier
// follows each eighth of the ring, and the submitter waits while too many of those have not been reached.
class Throttle {
 public:
  explicit Throttle(uint32_t ring_size) : interval_(std::max(ring_size / 8, 1u)) {
    hsa::signal_create(kStart, 0, nullptr, hsa::kSignalGpuOnly, &countdown_);
  }

  ~Throttle() { hsa::signal_destroy(countdown_); }

  void admit(std::vector<hsa::Packet>& packets) {
    since_checkpoint_ += packets.size();
    if (since_checkpoint_ < interval_ || countdown_.handle == 0) return;
    since_checkpoint_ = 0;
    while (sent_ - (kStart - hsa::signal_load(countdown_)) >= kMostAhead) usleep(20);
    packets.push_back(hsa::barrier_packet(0, countdown_));
    ++sent_;
  }

 private:
  static constexpr int64_t kStart = int64_t{1} << 60;
  static constexpr int64_t kMostAhead = 4;

  hsa::Signal countdown_{};
  size_t interval_;
  size_t since_checkpoint_ = 0;
  int64_t sent_ = 0;
};

}  // namespace

class Interceptor {
 public:
  Interceptor(const Queue& queue, const std::vector<QueueClient*>& clients)
      : queue_(queue), clients_(clients), throttle_(queue.handle->size) {}

  // ROCm 5 allows one call of the writer.
  void forward(const hsa::Packet* packets, uint64_t count, uint64_t first_index, hsa::PacketWriter writer) {
    rewritten_.clear();
    for (uint64_t i = 0; i < count; ++i) rewrite(packets[i], first_index + i);
    throttle_.admit(rewritten_);
    writer(rewritten_.data(), rewritten_.size());
  }

 private:
  void rewrite(const hsa::Packet& packet, uint64_t index) {
    submission_.before.clear();
    submission_.packet = packet;
    submission_.after.clear();
    if (packet.type() == hsa::kDispatchPacket) {
      rewrite_dispatch(index);
    } else {
      for (QueueClient* client : clients_) client->on_other_packet(queue_, submission_);
      if (!queue_.from_hip) forget_timed_signal(packet.barrier.completion_signal);
    }
    rewritten_.insert(rewritten_.end(), submission_.before.begin(), submission_.before.end());
    rewritten_.push_back(submission_.packet);
    rewritten_.insert(rewritten_.end(), submission_.after.begin(), submission_.after.end());
  }

  void rewrite_dispatch(uint64_t index) {
    const hsa::DispatchPacket& packet = submission_.packet.dispatch;
    const Kernel* kernel = find_kernel(packet.kernel_object, *queue_.gpu);
    const SeenDispatch seen =
        see_dispatch(queue_, kernel != nullptr ? *kernel : unnamed_kernel(), packet, index);
    for (QueueClient* client : clients_) client->on_dispatch(seen.dispatch, submission_);
    if (queue_.from_hip) {
      expect_hip_record(seen);
    } else {
      time_dispatch(seen, submission_);
    }
  }

  const Queue& queue_;
  const std::vector<QueueClient*>& clients_;
  Throttle throttle_;
  Submission submission_{};
  std::vector<hsa::Packet> rewritten_;
};

namespace {

void on_packets(const void* packets, uint64_t count, uint64_t index, void* interceptor,
                hsa::PacketWriter writer) {
  static_cast<Interceptor*>(interceptor)
      ->forward(static_cast<const hsa::Packet*>(packets), count, index, writer);
}

}  // namespace

std::shared_ptr<Interceptor> intercept(const Queue& queue, const std::vector<QueueClient*>& clients) {
  hsa::set_profiler_enabled(queue.handle, 1);
  auto interceptor = std::make_shared<Interceptor>(queue, clients);
  intercept_register(queue.handle, on_packets, interceptor.get());
  return interceptor;
}

}  // namespace tracer
