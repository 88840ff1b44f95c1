// The counter collector: joins the queues to their GPUs' counters, and keeps finished values flowing to the
// spool.
#include <signal.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "counters/gpu_counters.h"
#include "counters/gpu_lock.h"
#include "counters/queue_counters.h"
#include "counters/settings.h"
#include "counters/waiting.h"
#include "hsa/agents.h"
#include "hsa/faults.h"
#include "queues/client.h"
#include "race_detector.h"

namespace tracer::counters {
namespace {

constexpr std::chrono::milliseconds kHarvestInterval{2};
// They keep both a launch and the time that a GPU's writer is locked short.
constexpr int kMostPerSubmission = 2, kMostPerPoll = 64;
// At the end we wait for unfinished dispatches only as long as some keep finishing.
constexpr std::chrono::seconds kDrainPatience{3};
constexpr std::chrono::milliseconds kDrainPatienceAfterFault{100};

class Collector final : public QueueClient {
 public:
  explicit Collector(Settings settings) : settings_(std::move(settings)) {
    for (const Gpu& gpu : gpus()) gpus_.emplace_back(gpu, settings_);
  }

  void queue_created(const Queue& queue) override {
    if (!settings_.counts_gpu(queue.gpu->index)) return;
    gpus_[queue.gpu->index].make_control_queue();
    std::unique_lock lock(queues_mutex_);
    // Never deleted: Turns may remember its ring.
    queues_[queue.id] = new QueueCounters(gpus_[queue.gpu->index], queue.id);
    if (!thread_.joinable()) start_thread();
  }

  void queue_destroying(const Queue& queue) override {
    QueueCounters* counters = find(queue);
    if (counters == nullptr || finished_) return;
    drain([&] { return counters->ring().idle(); });
    std::unique_lock lock(queues_mutex_);
    queues_.erase(queue.id);
    if (counters->ring().idle()) counters->ring().release();
  }

  bool has_room(const Queue& queue) override {
    QueueCounters* counters = find(queue);
    return counters == nullptr || counters->has_room();
  }

  void on_dispatch(const Dispatch& dispatch, Submission& submission) override {
    QueueCounters* counters = find(*dispatch.queue);
    if (counters != nullptr && counters->surround(dispatch, submission)) wake_.notify_one();
  }

  // This keeps few slots in use, which stay in the caches.
  void submitted(const Queue& queue) override {
    if (QueueCounters* counters = find(queue)) counters->harvest(kMostPerSubmission);
  }

  void on_other_packet(const Queue& queue, Submission& submission) override {
    if (settings_.mode != Mode::kSerial) return;
    if (QueueCounters* counters = find(queue)) counters->note_other_packet(submission.packet);
  }

  uint64_t unrecorded() override {
    std::shared_lock lock(queues_mutex_, std::try_to_lock);
    if (!lock) return 1;
    return std::count_if(queues_.begin(), queues_.end(),
                         [](auto& entry) { return !entry.second->ring().idle(); });
  }

  void finish() override {
    if (finished_.exchange(true)) return;
    wake_.notify_one();
    if (thread_.joinable()) thread_.join();
    drain([&] { return all_idle(); });
    for (GpuCounters& gpu : gpus_) gpu.stop();
    unlock_gpus();
  }

 private:
  QueueCounters* find(const Queue& queue) {
    std::shared_lock lock(queues_mutex_);
    const auto found = queues_.find(queue.id);
    return found == queues_.end() ? nullptr : found->second;
  }

  bool all_idle() {
    std::shared_lock lock(queues_mutex_);
    return std::all_of(queues_.begin(), queues_.end(),
                       [](auto& entry) { return entry.second->ring().idle(); });
  }

  // Records what has finished and hands out turns. True if anything moved.
  bool poll() {
    const HiddenFromRaceDetector hidden;
    bool moved = false;
    std::shared_lock lock(queues_mutex_);
    for (const auto& [id, counters] : queues_) {
      const uint64_t before = counters->ring().retired();
      counters->harvest(kMostPerPoll);
      moved |= counters->ring().retired() != before;
    }
    if (settings_.mode == Mode::kSerial) {
      for (GpuCounters& gpu : gpus_) moved |= gpu.turns().advance();
    }
    return moved;
  }

  template <typename Condition>
  void drain(Condition done) {
    const auto patience = hsa::has_faulted() ? kDrainPatienceAfterFault : kDrainPatience;
    for (Backoff backoff; !done() && backoff.waited() < patience; backoff.sleep()) {
      if (poll()) backoff.restart();
    }
  }

  // The app's signals must not be delivered to our thread.
  void start_thread() {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      thread_ = std::thread([this] { keep_polling(); });
    } catch (const std::system_error&) {
      for (GpuCounters& gpu : gpus_) gpu.give_up("the process may not start another thread");
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void keep_polling() {
    prctl(PR_SET_NAME, "rocprof-py-pmc");
    prctl(PR_SET_TIMERSLACK, 1000);
    std::mutex unshared;
    std::unique_lock lock(unshared);
    for (Backoff backoff; !finished_;) {
      if (poll()) backoff.restart();
      const bool gates =
          std::any_of(gpus_.begin(), gpus_.end(), [](auto& gpu) { return gpu.turns().anyone_waiting(); });
      // A wake-up that is missed costs one interval.
      wake_.wait_for(lock, gates ? backoff.interval() : kHarvestInterval);
      if (!gates) backoff.restart();
    }
  }

  const Settings settings_;
  std::deque<GpuCounters> gpus_;
  std::shared_mutex queues_mutex_;
  std::map<uint32_t, QueueCounters*> queues_;
  std::atomic<bool> finished_{false};
  std::condition_variable wake_;
  std::thread thread_;
};

QueueClient* make_collector() {
  std::optional<Settings> settings = Settings::from_environment();
  return settings ? new Collector(std::move(*settings)) : nullptr;
}

const ClientRegistration registration{make_collector};

}  // namespace
}  // namespace tracer::counters
