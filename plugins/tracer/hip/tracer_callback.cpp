// HIP from 5.3.1: one callback for calls and for GPU work.
#include "hip/callbacks.h"
#include "hip/calls.h"
#include "hip/operations.h"

namespace tracer::hip {
namespace {

enum Domain : uint32_t { kOperations = 2, kCalls = 3 };
constexpr int kWanted = 0;
constexpr int kNotWanted = -1;

// Follows the block, uninitialised, on the caller's stack.
struct BlockTail {
  uint64_t unused[2];
  void (*on_enter)(uint32_t id, CallBlock* block);
  void (*on_leave)(uint32_t id, CallBlock* block);
};

size_t block_size = 0;

// HIP fills in the arguments only for a tool that has an entry function.
void on_enter(uint32_t, CallBlock*) {}
void on_leave(uint32_t id, CallBlock* block) { leave_call(id, *block); }

int on_call(uint32_t id, void* data) {
  if (data == nullptr || !enter_call(id, *static_cast<CallBlock*>(data))) return kNotWanted;
  auto* tail = reinterpret_cast<BlockTail*>(static_cast<char*>(data) + block_size);
  tail->on_enter = on_enter;
  tail->on_leave = on_leave;
  return kWanted;
}

int on_report(uint32_t domain, uint32_t id, void* data) {
  if (domain == kCalls) return on_call(id, data);
  if (domain != kOperations) return kNotWanted;
  // 0 asks whether records are wanted; 1, in the newest releases, announces one.
  if (reinterpret_cast<uintptr_t>(data) > 1) {
    const auto& activity = *static_cast<const Activity*>(data);
    record_activity(activity, activity.correlation_id);
  }
  return kWanted;
}

}  // namespace

void register_tracer_callback(const Runtime& runtime) {
  block_size = runtime.block_size;
  runtime.find<void(decltype(on_report)*)>("hipRegisterTracerCallback")(on_report);
}

}  // namespace tracer::hip
