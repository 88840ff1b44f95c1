// The clock of spool::now_ns, at under half the cost: two readings are most of what tracing adds to a call.
//
// A thread reads the real clock now and then, and in between counts the processor's ticks from that reading.
#pragma once

#include <x86intrin.h>

#include <cstdint>

namespace tracer {

class QuickClock {
 public:
  // Never less than the reading before it.
  uint64_t now_ns() {
    const uint64_t elapsed = __rdtsc() - anchor_ticks_;
    const uint64_t now =
        elapsed < trusted_ticks_ ? anchor_ns_ + (elapsed * ns_per_tick_ >> kScale) : anchor();
    return latest_ns_ = now > latest_ns_ ? now : latest_ns_;
  }

 private:
  static constexpr int kScale = 32;

  uint64_t anchor();

  uint64_t anchor_ticks_;
  uint64_t anchor_ns_;
  uint64_t trusted_ticks_;  // 0 while the ticks cannot be used.
  uint64_t ns_per_tick_;    // Times 2 ** kScale.
  uint64_t latest_ns_;
  // An earlier reading, against which the rate is measured.
  uint64_t base_ticks_;
  uint64_t base_ns_;
};

}  // namespace tracer
