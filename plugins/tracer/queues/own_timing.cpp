#include "queues/own_timing.h"

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "hsa/functions.h"
#include "spool/control.h"
#include "threads.h"

namespace tracer {
namespace {

struct Running {
  SeenDispatch seen;
  hsa::Signal signal;
  hsa::Signal app_signal;
};

// What to tell the app when it asks for the times of its own signal.
struct Answer {
  hsa::Signal signal;  // Ours, until the times have been taken from it.
  hsa::Times times;
};

std::mutex mutex;
auto& running = *new std::map<const Queue*, std::deque<Running>>;
auto& answers = *new std::unordered_map<uint64_t, Answer>;
auto& spare_signals = *new std::vector<hsa::Signal>;
std::atomic<bool> in_use{false};
std::atomic<uint64_t> running_count{0};

decltype(hsa::get_dispatch_time)::Pointer next_get_dispatch_time;
decltype(hsa::signal_destroy)::Pointer next_signal_destroy;

hsa::Signal take_signal() {
  hsa::Signal signal{};
  if (spare_signals.empty()) {
    hsa::signal_create(1, 0, nullptr, hsa::kSignalGpuOnly, &signal);
  } else {
    signal = spare_signals.back();
    spare_signals.pop_back();
    hsa::signal_store(signal, 1);
  }
  return signal;
}

bool record_if_finished(const Running& kernel) {
  if (hsa::signal_load(kernel.signal) > 0) return false;
  hsa::Times times{};
  hsa::get_dispatch_time(kernel.seen.dispatch.queue->gpu->agent, kernel.signal, &times);
  write_kernel({spool::kKernel, 0, kernel.seen.dispatch.correlation_id, ticks_to_ns(times.start),
                ticks_to_ns(times.end)},
               kernel.seen, spool::kUnknown);
  const auto answer = answers.find(kernel.app_signal.handle);
  if (answer != answers.end() && answer->second.signal.handle == kernel.signal.handle)
    answer->second = {{}, times};
  spare_signals.push_back(kernel.signal);
  --running_count;
  return true;
}

// Returns how many kernels are still running.
uint64_t record_finished() {
  const std::lock_guard lock(mutex);
  for (auto& [queue, kernels] : running) {
    while (!kernels.empty() && record_if_finished(kernels.front())) kernels.pop_front();
  }
  return running_count;
}

void* poll(void*) {
  for (;;) {
    usleep(1000);
    record_finished();
  }
}

std::optional<Answer> find_answer(hsa::Agent agent, hsa::Signal app_signal) {
  const std::lock_guard lock(mutex);
  const auto found = answers.find(app_signal.handle);
  if (found == answers.end()) return std::nullopt;
  Answer answer = found->second;
  if (answer.signal.handle != 0) hsa::get_dispatch_time(agent, answer.signal, &answer.times);
  return answer;
}

hsa::Status on_get_dispatch_time(hsa::Agent agent, hsa::Signal signal, hsa::Times* times) {
  const hsa::Status status = next_get_dispatch_time(agent, signal, times);
  if (status != hsa::kSuccess || !in_use) return status;
  if (const auto answer = find_answer(agent, signal)) *times = answer->times;
  return status;
}

hsa::Status on_signal_destroy(hsa::Signal signal) {
  forget_timed_signal(signal);
  return next_signal_destroy(signal);
}

}  // namespace

void hook_own_timing() {
  next_get_dispatch_time = hsa::get_dispatch_time.hook(on_get_dispatch_time);
  next_signal_destroy = hsa::signal_destroy.hook(on_signal_destroy);
}

void time_dispatch(const SeenDispatch& seen, Submission& submission) {
  hsa::Signal& completion = submission.packet.dispatch.completion_signal;
  const bool wanted =
      seen.dispatch.kernel->internal ? spool::recording(spool::now_ns()) : seen.dispatch.recorded;
  if (!wanted) return forget_timed_signal(completion);
  if (!in_use.exchange(true)) start_background_thread(poll);

  const std::lock_guard lock(mutex);
  const hsa::Signal signal = take_signal();
  if (signal.handle == 0) return;
  running[seen.dispatch.queue].push_back({seen, signal, completion});
  ++running_count;
  if (completion.handle != 0) {
    answers[completion.handle] = {signal, {}};
    submission.after.insert(submission.after.begin(),
                            hsa::barrier_packet(hsa::kBarrierBit | hsa::kSystemRelease, completion));
  }
  completion = signal;
}

void forget_timed_signal(hsa::Signal app_signal) {
  if (!in_use) return;
  const std::lock_guard lock(mutex);
  answers.erase(app_signal.handle);
}

void forget_timed_queue(const Queue& queue) {
  const std::lock_guard lock(mutex);
  for (const Running& kernel : running[&queue]) {
    if (!record_if_finished(kernel)) --running_count;
  }
  running.erase(&queue);
}

uint64_t unrecorded_timed_dispatches() { return running_count; }

void finish_own_timing() {
  constexpr uint64_t kPatienceNs = 3000000000;
  wait_while_shrinking(record_finished, kPatienceNs);
  const std::lock_guard lock(mutex);
  running.clear();
  running_count = 0;
  answers.clear();
  for (const hsa::Signal signal : std::exchange(spare_signals, {})) hsa::signal_destroy(signal);
}

}  // namespace tracer
