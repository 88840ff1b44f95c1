// The app's own waits can depend on work that the recorder holds back, so none of ours lasts for ever.
#pragma once

#include <chrono>
#include <thread>

namespace tracer::recorder {

constexpr std::chrono::seconds kPatience{10};
constexpr std::chrono::microseconds kPollInterval{100};

// False if patience ran out first. Time during which `is_excused()` holds does not count.
template <typename Condition, typename Excuse>
bool wait_until(Condition holds, Excuse is_excused) {
  using Clock = std::chrono::steady_clock;
  for (auto since = Clock::now(); !holds(); std::this_thread::sleep_for(kPollInterval)) {
    if (is_excused()) since = Clock::now();
    if (Clock::now() - since > kPatience) return false;
  }
  return true;
}

template <typename Condition>
bool wait_until(Condition holds) {
  return wait_until(holds, [] { return false; });
}

}  // namespace tracer::recorder
