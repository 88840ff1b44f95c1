#include "counters/gpu_counters.h"

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>

#include "counters/aqlprofile.h"
#include "counters/gpu_lock.h"
#include "counters/settings.h"
#include "counters/slot.h"
#include "counters/slot_ring.h"
#include "hsa/faults.h"
#include "spool/writer.h"

namespace tracer::counters {

void GpuCounters::make_control_queue() {
  std::lock_guard lock(state_mutex_);
  try {
    if (mode() == Mode::kConcurrent && !control_queue_ && state_ != kOff) control_queue_.emplace(gpu_);
  } catch (const Unavailable& error) {
    give_up(error.what());
  }
}

bool GpuCounters::prepare(bool counted) {
  const State needed = counted ? kCounting : kPrepared;
  if (state_.load(std::memory_order_acquire) < needed) {
    std::lock_guard lock(state_mutex_);
    try {
      if (state_ == kUntouched) make_program();
      if (state_ < needed) start();
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }
  return state_.load(std::memory_order_acquire) != kOff;
}

void GpuCounters::make_program() {
  const auto wanted = settings_.events_by_architecture.find(gpu_.architecture);
  if (wanted == settings_.events_by_architecture.end()) {
    throw Unavailable("none of this pass's counters is defined for " + gpu_.architecture);
  }
  program_.emplace(gpu_, wanted->second);
  writer_.emplace(gpu_, *program_, mode());
  state_ = kPrepared;
}

void GpuCounters::start() {
  if (!lock_gpu(gpu_, settings_.lock_folder)) {
    state_ = kOff;
    spool::diagnostic(spool::kWarning, "counters_locked",
                      "another process is using the counters of GPU " + std::to_string(gpu_.index) +
                          ", so this one is traced without counters; give each process its own GPU");
    return;
  }
  if (mode() == Mode::kConcurrent) {
    control_packets_ = program_->make_readings(1);
    control_queue_->run(control_packets_.items[0].start);
  }
  writer_->write_layout();
  state_ = kCounting;
}

void GpuCounters::give_up(const std::string& reason) {
  if (state_.exchange(kOff) == kOff) return;
  spool::diagnostic(spool::kWarning, "counters_unavailable",
                    "GPU " + std::to_string(gpu_.index) + " is traced without counters: " + reason);
}

void GpuCounters::harvest(SlotRing& ring, uint32_t queue_id, int most) {
  std::unique_lock lock(writer_mutex_, std::try_to_lock);
  for (int count = 0; lock && count < most; ++count) {
    const Slot* slot = ring.finished();
    if (slot == nullptr) return;
    writer_->write_finished(*slot, queue_id);
    ring.retire();
  }
}

void GpuCounters::stop() {
  std::lock_guard lock(state_mutex_);
  turns_.abolish();
  try {
    if (!control_packets_.items.empty() && !hsa::has_faulted(gpu_.agent))
      control_queue_->run(control_packets_.items[0].stop);
  } catch (const Unavailable& error) {
    give_up(error.what());
  }
  state_ = kOff;
}

}  // namespace tracer::counters
