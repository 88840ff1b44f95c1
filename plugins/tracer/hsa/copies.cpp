// A copy engine has no barrier packet to carry the app's signal, so the runtime's handler thread passes it
// on.
#include "hsa/copies.h"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "api/thread_calls.h"
#include "hip/attach.h"
#include "hsa/agents.h"
#include "hsa/functions.h"
#include "spool/control.h"

namespace tracer::hsa {
namespace {

struct Extent {
  uint32_t x, y, z;
};
struct PitchedPointer {
  void* base;
  size_t pitch, slice;
};
enum RectDirection : uint32_t { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice };

Function<Status(void*, Agent, const void*, Agent, size_t, uint32_t, const Signal*, Signal)> copy{
    "hsa_amd_memory_async_copy"};
Function<Status(void*, Agent, const void*, Agent, size_t, uint32_t, const Signal*, Signal, uint32_t, bool)>
    copy_on_engine{"hsa_amd_memory_async_copy_on_engine"};
Function<Status(const PitchedPointer*, const Extent*, const PitchedPointer*, const Extent*, const Extent*,
                Agent, RectDirection, uint32_t, const Signal*, Signal)>
    copy_rect{"hsa_amd_memory_async_copy_rect"};
Function<Status(bool)> enable_copy_times{"hsa_amd_profiling_async_copy_enable"};
Function<Status(Signal, Times*)> get_copy_time{"hsa_amd_profiling_get_async_copy_time"};
Function<void(Signal, int64_t)> signal_subtract{"hsa_signal_subtract_screlease"};

decltype(copy)::Pointer next_copy;
decltype(copy_on_engine)::Pointer next_copy_on_engine;
decltype(copy_rect)::Pointer next_copy_rect;
decltype(get_copy_time)::Pointer next_get_copy_time;
decltype(signal_destroy)::Pointer next_signal_destroy;

struct Copy {
  const Gpu* source;  // Null for the host.
  const Gpu* destination;
  uint64_t bytes;
  Signal app_signal;
  Signal signal{};
  uint64_t correlation_id = 0;
};

std::mutex mutex;
auto& times_by_app_signal = *new std::unordered_map<uint64_t, Times>;
// Kept, not destroyed: the runtime still holds a signal when its handler returns.
auto& spare_signals = *new std::vector<Signal>;

uint64_t index_of(const Gpu* gpu) { return gpu != nullptr ? gpu->index : spool::kUnknown; }

Signal take_signal() {
  Signal signal{};
  const std::lock_guard lock(mutex);
  if (spare_signals.empty()) {
    signal_create(1, 0, nullptr, 0, &signal);
  } else {
    signal = spare_signals.back();
    spare_signals.pop_back();
    signal_store(signal, 1);
  }
  return signal;
}

void give_back(Signal signal) {
  const std::lock_guard lock(mutex);
  spare_signals.push_back(signal);
}

void forget_times(Signal app_signal) {
  const std::lock_guard lock(mutex);
  times_by_app_signal.erase(app_signal.handle);
}

bool on_copied(int64_t value, void* data) {
  const Copy finished = *static_cast<Copy*>(data);
  delete static_cast<Copy*>(data);
  Times times{};
  get_copy_time(finished.signal, &times);
  spool::write(
      {spool::kHsaCopy, 0, finished.correlation_id, ticks_to_ns(times.start), ticks_to_ns(times.end)},
      {index_of(finished.source), index_of(finished.destination), finished.bytes});
  {
    const std::lock_guard lock(mutex);
    times_by_app_signal[finished.app_signal.handle] = times;
  }
  give_back(finished.signal);
  // A negative value is how the runtime reports a failed copy.
  if (value < 0) {
    signal_store(finished.app_signal, value);
  } else {
    signal_subtract(finished.app_signal, 1);
  }
  return false;
}

// `submit` starts the copy with the completion signal that it is given.
template <typename Submit>
Status time_copy(Copy planned, Submit submit) {
  // The runtime accepts an empty copy and never signals it.
  const bool wanted = planned.app_signal.handle != 0 && planned.bytes != 0 && !hip::is_calling();
  if (wanted && spool::recording(spool::now_ns())) planned.signal = take_signal();
  if (planned.signal.handle == 0) {
    if (wanted) forget_times(planned.app_signal);
    return submit(planned.app_signal);
  }
  planned.correlation_id = thread_calls.hsa_id;
  enable_copy_times(true);
  const Status status = submit(planned.signal);
  if (status == kSuccess) {
    signal_async_handler(planned.signal, kLess, 1, on_copied, new Copy(planned));
  } else {
    give_back(planned.signal);
  }
  return status;
}

Status on_copy(void* to, Agent to_agent, const void* from, Agent from_agent, size_t bytes,
               uint32_t wait_count, const Signal* waits, Signal completion) {
  return time_copy({find_gpu(from_agent), find_gpu(to_agent), bytes, completion}, [&](Signal signal) {
    return next_copy(to, to_agent, from, from_agent, bytes, wait_count, waits, signal);
  });
}

Status on_copy_on_engine(void* to, Agent to_agent, const void* from, Agent from_agent, size_t bytes,
                         uint32_t wait_count, const Signal* waits, Signal completion, uint32_t engine,
                         bool force) {
  return time_copy({find_gpu(from_agent), find_gpu(to_agent), bytes, completion}, [&](Signal signal) {
    return next_copy_on_engine(to, to_agent, from, from_agent, bytes, wait_count, waits, signal, engine,
                               force);
  });
}

Status on_copy_rect(const PitchedPointer* to, const Extent* to_offset, const PitchedPointer* from,
                    const Extent* from_offset, const Extent* range, Agent agent, RectDirection direction,
                    uint32_t wait_count, const Signal* waits, Signal completion) {
  const Gpu* gpu = find_gpu(agent);
  const Gpu* source = direction == kDeviceToHost || direction == kDeviceToDevice ? gpu : nullptr;
  const Gpu* destination = direction == kHostToDevice || direction == kDeviceToDevice ? gpu : nullptr;
  const uint64_t bytes = range != nullptr ? uint64_t{range->x} * range->y * range->z : 0;
  return time_copy({source, destination, bytes, completion}, [&](Signal signal) {
    return next_copy_rect(to, to_offset, from, from_offset, range, agent, direction, wait_count, waits,
                          signal);
  });
}

Status on_get_copy_time(Signal signal, Times* times) {
  std::unique_lock lock(mutex);
  const auto found = times_by_app_signal.find(signal.handle);
  if (found != times_by_app_signal.end() && times != nullptr) {
    *times = found->second;
    return kSuccess;
  }
  lock.unlock();
  return next_get_copy_time(signal, times);
}

Status on_signal_destroy(Signal signal) {
  forget_times(signal);
  return next_signal_destroy(signal);
}

}  // namespace

void finish_copies() {
  const std::lock_guard lock(mutex);
  for (const Signal signal : std::exchange(spare_signals, {})) signal_destroy(signal);
}

void hook_copies() {
  next_copy = copy.hook(on_copy);
  next_copy_on_engine = copy_on_engine.hook(on_copy_on_engine);
  next_copy_rect = copy_rect.hook(on_copy_rect);
  next_get_copy_time = get_copy_time.hook(on_get_copy_time);
  next_signal_destroy = signal_destroy.hook(on_signal_destroy);
}

}  // namespace tracer::hsa
