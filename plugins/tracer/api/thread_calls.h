// The calls in progress on this thread, to which GPU work is linked.
#pragma once

#include <atomic>
#include <cstdint>

#include "api/clock.h"
#include "spool/writer.h"

namespace tracer {

// In place of a correlation id: the call began while tracing was paused, so its GPU work is dropped too.
constexpr uint64_t kPausedCall = (uint64_t{1} << 44) - 1;

class Transfer;
namespace in_flight {
struct ThreadBlock;
}
namespace provenance {
class Launch;
}

struct ThreadCalls {
  bool inside_hip;
  bool skipped_last_call;  // Tracing was off, so the thread may be inside HIP all the same.
  uint64_t hip_id;         // 0 if there is no call, or if the user's lists of functions leave it out.
  uint64_t hsa_id;
  uint64_t destructions_before;  // Those that had ended when the HIP call began: see hip/late_frees.h.
  QuickClock clock;
  in_flight::ThreadBlock* state;  // Null before its first call.
  uint64_t last_gpu;              // The index of the one that HIP last gave a packet for this thread.
  provenance::Launch* launch;     // Null unless the HIP call launches a graph, or perhaps RCCL's kernel.

  // What the HIP call copies, fills or waits for at the moment, or null. The rest is valid only with it.
  Transfer* transfer;
  bool made_command;
  uint64_t awake_since_ns;  // When the call began, or last waited for the GPU.
};

inline thread_local ThreadCalls thread_calls;

inline uint64_t next_correlation_id() {
  return spool::header().last_correlation_id.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace tracer
