// The counters of one GPU, from its first dispatch to the end of the process.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "counters/control_queue.h"
#include "counters/program.h"
#include "counters/records.h"
#include "counters/settings.h"
#include "counters/slot_ring.h"
#include "counters/turns.h"
#include "hsa/agents.h"

namespace tracer::counters {

class GpuCounters {
 public:
  GpuCounters(const Gpu& gpu, const Settings& settings)
      : gpu_(gpu), settings_(settings), turns_(settings.patience) {}

  // With the app's first queue on this GPU.
  void make_control_queue();

  // Does what a first dispatch needs. The counters are taken only for one that is `counted`, so a process
  // that just copies data leaves them to others. False if this GPU's dispatches are to be left alone.
  bool prepare(bool counted);

  // Leaves later dispatches alone, and says why.
  void give_up(const std::string& reason);

  // Records some finished dispatches of a queue. Does nothing if another thread is at it.
  void harvest(SlotRing& ring, uint32_t queue_id, int most);

  void stop();

  Mode mode() const { return settings_.mode; }
  const Program& program() const { return *program_; }
  Turns& turns() { return turns_; }

 private:
  enum State { kUntouched, kPrepared, kCounting, kOff };

  void make_program();
  void start();

  const Gpu& gpu_;
  const Settings& settings_;
  std::atomic<State> state_{kUntouched};
  std::mutex state_mutex_;
  std::optional<Program> program_;
  std::optional<ControlQueue> control_queue_;
  Readings control_packets_;
  std::mutex writer_mutex_;
  std::optional<RecordWriter> writer_;
  Turns turns_;
};

}  // namespace tracer::counters
