// Polling that answers a short wait quickly and spends little on a long one.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace tracer::counters {

class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  void restart() { since_ = Clock::now(); }
  Clock::duration waited() const { return Clock::now() - since_; }
  Clock::duration interval() const { return std::clamp<Clock::duration>(waited() / 4, kShortest, kLongest); }
  void sleep() const { std::this_thread::sleep_for(interval()); }

 private:
  static constexpr std::chrono::microseconds kShortest{10};
  static constexpr std::chrono::microseconds kLongest{1000};

  Clock::time_point since_ = Clock::now();
};

}  // namespace tracer::counters
