#include "hip/deliveries.h"

#include <atomic>

#include "api/thread_calls.h"
#include "hsa/functions.h"

namespace tracer::hip {
namespace {

struct Delivery {
  hsa::SignalHandler handler;
  void* data;
};

std::atomic<uint64_t> pending{0};
// A handler that finds its batch unfinished registers itself anew.
thread_local bool delivering;

decltype(hsa::signal_async_handler)::Pointer next_async_handler;

void forget(Delivery* delivery) {
  delete delivery;
  --pending;
}

bool deliver(int64_t value, void* data) {
  auto* delivery = static_cast<Delivery*>(data);
  delivering = true;
  const bool again = delivery->handler(value, delivery->data);
  delivering = false;
  if (!again) forget(delivery);
  return again;
}

hsa::Status on_async_handler(hsa::Signal signal, hsa::Condition condition, int64_t value,
                             hsa::SignalHandler handler, void* data) {
  if (!thread_calls.inside_hip && !delivering)
    return next_async_handler(signal, condition, value, handler, data);
  auto* delivery = new Delivery{handler, data};
  ++pending;
  const hsa::Status status = next_async_handler(signal, condition, value, deliver, delivery);
  if (status != hsa::kSuccess) forget(delivery);
  return status;
}

}  // namespace

void hook_deliveries() { next_async_handler = hsa::signal_async_handler.hook(on_async_handler); }

uint64_t pending_deliveries() { return pending; }

}  // namespace tracer::hip
