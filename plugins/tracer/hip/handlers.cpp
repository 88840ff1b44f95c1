#include "hip/handlers.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "api/thread_calls.h"
#include "hip/attach.h"
#include "hip/late_frees.h"
#include "hip/runtime.h"
#include "hsa/abi.h"
#include "hsa/functions.h"

namespace tracer::hip {
namespace {

// The app's call may hold what a handler needs.
constexpr std::chrono::milliseconds kChangePatience{200};

struct Handler {
  hsa::SignalHandler function;
  void* data;
  uint64_t number;
  bool is_host_function;  // It runs the app's code, and the GPU waits for it in turn.
  bool may_free_graph;    // The last launch of a graph that the app has destroyed does so.
};

std::timed_mutex running;
std::atomic<hsa::SignalHandler> known_function{nullptr};

thread_local bool is_launching_graph;
thread_local bool holds_handlers_back;

decltype(hsa::signal_async_handler)::Pointer next_async_handler;

bool on_ready(int64_t value, void* data) {
  auto* handler = static_cast<Handler*>(data);
  std::unique_lock against_changes(running, std::defer_lock);
  if (!handler->is_host_function) static_cast<void>(against_changes.try_lock_for(kChangePatience));
  disregard_ended_destructions(thread_calls);
  set_destroying(handler->may_free_graph);
  const bool wants_another_call = handler->function(value, handler->data);
  set_destroying(false);
  if (!wants_another_call) handler_is_done(std::unique_ptr<Handler>(handler)->number);
  return wants_another_call;
}

// HIP destroys a thread's own default stream when the thread ends. This is made later, and so is destroyed
// first. A key's destructor runs after both.
pthread_key_t after_thread_end;
struct AtThreadEnd {
  ~AtThreadEnd() { set_destroying(pthread_setspecific(after_thread_end, &after_thread_end) == 0); }
};

// HIP also asks outside its calls, as when a launch frees its graph.
bool is_from_hip(hsa::SignalHandler function) {
  const bool is_in_skipped_call =
      thread_calls.skipped_last_call && is_code_of_hip(reinterpret_cast<void*>(function));
  if (!thread_calls.inside_hip && !is_in_skipped_call)
    return function == known_function.load(std::memory_order_relaxed);
  thread_local const AtThreadEnd at_thread_end;
  known_function.store(function, std::memory_order_relaxed);
  return true;
}

hsa::Status on_async_handler(hsa::Signal signal, hsa::Condition condition, int64_t limit,
                             hsa::SignalHandler function, void* data) {
  if (condition != hsa::kLess || signal.handle == 0 || !is_from_hip(function)) {
    return next_async_handler(signal, condition, limit, function, data);
  }
  auto* handler =
      new Handler{function, data, handler_is_pending(signal, limit), limit != 1, is_launching_graph};
  const hsa::Status status = next_async_handler(signal, condition, limit, on_ready, handler);
  if (status != hsa::kSuccess) handler_is_done(std::unique_ptr<Handler>(handler)->number);
  return status;
}

}  // namespace

void protect_handlers(const Runtime& runtime) {
  watch_frees(runtime);
  pthread_key_create(&after_thread_end, [](void*) { set_destroying(false); });
  next_async_handler = hsa::signal_async_handler.hook(on_async_handler);
}

void set_launching_graph(bool is_launching) { is_launching_graph = is_launching; }

void begin_graph_change() { holds_handlers_back = running.try_lock_for(kChangePatience); }

void end_graph_change() {
  if (std::exchange(holds_handlers_back, false)) running.unlock();
}

}  // namespace tracer::hip
