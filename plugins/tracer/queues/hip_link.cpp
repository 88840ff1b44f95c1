#include "queues/hip_link.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "hsa/functions.h"

namespace tracer {
namespace {

struct Submitted {
  SeenDispatch seen;
  bool waiting;  // HIP reuses its signals, so entries are kept to spare an allocation for each launch.
};

// ROCm 5 reports nothing until a synchronise, and no record comes once another tool has taken the callback.
constexpr size_t kMostTimed = 50000;

// A launch takes only the first lock, under which the reporting thread does next to nothing.
alignas(64) std::mutex submitted_mutex;
alignas(64) std::mutex timed_mutex;
auto& by_signal = *new std::unordered_map<uint64_t, Submitted>;
auto& by_end = *new std::unordered_multimap<uint64_t, TimedDispatch>;
auto& cooperative = *new std::list<TimedDispatch>;
std::atomic<uint64_t> written_until_ns{0};

decltype(hsa::get_dispatch_time)::Pointer next_get_dispatch_time;
decltype(hsa::signal_destroy)::Pointer next_signal_destroy;

void write_without_record(const TimedDispatch& timed) {
  written_until_ns = std::max(written_until_ns.load(), timed.times_ns.end);
  if (!timed.seen.dispatch.recorded) return;
  write_kernel(
      {spool::kKernel, 0, timed.seen.dispatch.correlation_id, timed.times_ns.start, timed.times_ns.end},
      timed.seen, spool::kUnknown);
}

void write_all_timed() {
  for (const auto& [end, timed] : by_end) write_without_record(timed);
  for (const TimedDispatch& timed : cooperative) write_without_record(timed);
  by_end.clear();
  cooperative.clear();
}

std::optional<SeenDispatch> take_submitted(hsa::Signal signal) {
  const std::lock_guard lock(submitted_mutex);
  const auto found = by_signal.find(signal.handle);
  if (found == by_signal.end() || !std::exchange(found->second.waiting, false)) return std::nullopt;
  return found->second.seen;
}

hsa::Status on_get_dispatch_time(hsa::Agent agent, hsa::Signal signal, hsa::Times* times) {
  const hsa::Status status = next_get_dispatch_time(agent, signal, times);
  if (status != hsa::kSuccess) return status;
  const std::optional<SeenDispatch> seen = take_submitted(signal);
  if (!seen) return status;
  const std::lock_guard lock(timed_mutex);
  const TimedDispatch timed{{ticks_to_ns(times->start), ticks_to_ns(times->end)}, *seen};
  if (by_end.size() + cooperative.size() >= kMostTimed) write_all_timed();
  if (seen->dispatch.queue->cooperative) {
    cooperative.push_back(timed);
  } else {
    by_end.emplace(timed.times_ns.end, timed);
  }
  return status;
}

// The record of a cooperative launch also spans the packets that HIP puts around its dispatch.
std::optional<TimedDispatch> take_cooperative(hsa::Times times_ns, uint64_t correlation_id) {
  const auto found = std::find_if(cooperative.begin(), cooperative.end(), [&](const TimedDispatch& timed) {
    const uint64_t call = timed.seen.dispatch.correlation_id;
    return timed.times_ns.start >= times_ns.start && timed.times_ns.end <= times_ns.end &&
           (call == 0 || call == correlation_id);
  });
  if (found == cooperative.end()) return std::nullopt;
  const TimedDispatch timed = *found;
  cooperative.erase(found);
  return timed;
}

hsa::Status on_signal_destroy(hsa::Signal signal) {
  {
    const std::lock_guard lock(submitted_mutex);
    by_signal.erase(signal.handle);
  }
  return next_signal_destroy(signal);
}

}  // namespace

void hook_dispatch_times() {
  next_get_dispatch_time = hsa::get_dispatch_time.hook(on_get_dispatch_time);
  next_signal_destroy = hsa::signal_destroy.hook(on_signal_destroy);
}

void expect_hip_record(const SeenDispatch& seen) {
  if (seen.signal.handle == 0) return;
  const std::lock_guard lock(submitted_mutex);
  by_signal[seen.signal.handle] = {seen, !seen.dispatch.kernel->internal};
}

std::optional<TimedDispatch> take_dispatch(hsa::Times times_ns, uint64_t correlation_id) {
  const std::lock_guard lock(timed_mutex);
  auto best = by_end.end();
  for (auto [candidate, last] = by_end.equal_range(times_ns.end); candidate != last; ++candidate) {
    const TimedDispatch& timed = candidate->second;
    if (timed.times_ns.start != times_ns.start) continue;
    if (best == by_end.end() || timed.seen.dispatch.correlation_id == correlation_id) best = candidate;
  }
  if (best == by_end.end()) return take_cooperative(times_ns, correlation_id);
  return by_end.extract(best).mapped();
}

std::optional<TimedDispatch> take_last_dispatch_of(uint64_t correlation_id) {
  const std::lock_guard lock(timed_mutex);
  auto last = by_end.end();
  for (auto candidate = by_end.begin(); candidate != by_end.end(); ++candidate) {
    if (candidate->second.seen.dispatch.correlation_id != correlation_id) continue;
    if (last == by_end.end() || candidate->first > last->first) last = candidate;
  }
  if (last == by_end.end()) return std::nullopt;
  return by_end.extract(last).mapped();
}

bool was_written_without_record(hsa::Times times_ns) { return times_ns.start < written_until_ns; }

uint64_t running_dispatches() {
  const std::lock_guard lock(submitted_mutex);
  return std::count_if(by_signal.begin(), by_signal.end(), [](const auto& entry) {
    return entry.second.waiting && hsa::signal_load({entry.first}) > 0;
  });
}

uint64_t unreported_dispatches() {
  const std::scoped_lock lock(submitted_mutex, timed_mutex);
  return by_end.size() + cooperative.size() +
         std::count_if(by_signal.begin(), by_signal.end(),
                       [](const auto& entry) { return entry.second.waiting; });
}

}  // namespace tracer
