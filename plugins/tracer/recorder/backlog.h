// Keeps the app's asynchronous copies apart from the launches that wait to be recorded.
//
// A copy cannot wait at a gate: it would block the engine that the recorder reads memory with. So it waits
// in the app's thread until those launches are through, and is finished before the call returns.
#pragma once

#include <atomic>

namespace tracer::recorder {

struct Backlog {
  std::atomic<bool> expects_more{true};
  std::atomic<int> launches{0};  // Chosen, and not yet released.
  std::atomic<int> copies{0};
  std::atomic<int> recordings{0};           // In progress.
  std::atomic<bool> has_lost_order{false};  // A copy has gone ahead of a launch that would not come.

  bool needs_order() const { return expects_more || launches > 0; }

  // False if the launches made no progress for a long time.
  bool wait_for_launches() const;
};

inline Backlog backlog;

void hook_copies();

}  // namespace tracer::recorder
