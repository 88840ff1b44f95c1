#include "hip/late_frees.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "api/thread_calls.h"
#include "hip/imports.h"
#include "hip/runtime.h"
#include "hsa/abi.h"
#include "hsa/functions.h"

namespace tracer::hip {
namespace {

// A handler may wait for a kernel that never ends, while the app goes on making and destroying graphs.
constexpr size_t kMostHeld = 1 << 20;
// For all waits together: a handler may be the app's, and never end.
constexpr int kPatienceMs = 1000;

struct Held {
  void (*release)(uint64_t object, size_t size);
  uint64_t object;
  size_t size;
  uint64_t last_handler;
};

struct Trigger {
  hsa::Signal signal;  // The runtime keeps it for as long as the handler is pending.
  int64_t limit;
};

std::mutex mutex;
auto& held = *new std::deque<Held>;
auto& pending_handlers = *new std::map<uint64_t, Trigger>;
uint64_t last_handler = 0;
std::atomic<uint64_t> begun_destructions{0};
thread_local bool is_destroying;
thread_local bool is_exiting;
std::atomic<int> patience_ms{0};
bool is_forked = false;  // The child has no handlers, and may find the mutex locked.

void (*next_free)(void*);
void (*next_delete)(void*);
void (*next_sized_delete)(void*, size_t);
decltype(hsa::signal_destroy)::Pointer next_signal_destroy;

bool can_go(const Held& oldest) {
  return pending_handlers.empty() || oldest.last_handler < pending_handlers.begin()->first ||
         held.size() > kMostHeld;
}

void release_due(std::unique_lock<std::mutex> lock) {
  std::vector<Held> due;
  for (; !held.empty() && can_go(held.front()); held.pop_front()) due.push_back(held.front());
  lock.unlock();
  for (const Held& each : due) each.release(each.object, each.size);
}

bool any_handler_is_due() {
  const std::lock_guard lock(mutex);
  return std::any_of(pending_handlers.begin(), pending_handlers.end(), [](const auto& pending) {
    return hsa::fields_of(pending.second.signal).value.load() < pending.second.limit;
  });
}

void await_due_handlers() {
  // A call may hold a lock that they need.
  if (is_forked || thread_calls.inside_hip) return;
  for (; patience_ms > 0 && any_handler_is_due(); --patience_ms) usleep(1000);
}

void begin_exit() {
  set_destroying(true);
  is_exiting = true;
  await_due_handlers();
}

__attribute__((noinline)) void hold(decltype(Held::release) release, uint64_t object, size_t size = 0) {
  if (is_exiting) await_due_handlers();
  std::unique_lock lock(mutex);
  held.push_back({release, object, size, last_handler});
  release_due(std::move(lock));
}

bool frees_are_late() {
  return begun_destructions.load(std::memory_order_acquire) != thread_calls.destructions_before && !is_forked;
}

void* as_pointer(uint64_t object) { return reinterpret_cast<void*>(object); }
uint64_t as_number(void* memory) { return reinterpret_cast<uint64_t>(memory); }

void on_free(void* memory) {
  if (!frees_are_late()) return next_free(memory);
  hold([](uint64_t object, size_t) { next_free(as_pointer(object)); }, as_number(memory));
}

void on_delete(void* memory) {
  if (!frees_are_late()) return next_delete(memory);
  hold([](uint64_t object, size_t) { next_delete(as_pointer(object)); }, as_number(memory));
}

void on_sized_delete(void* memory, size_t bytes) {
  if (!frees_are_late()) return next_sized_delete(memory, bytes);
  hold([](uint64_t object, size_t size) { next_sized_delete(as_pointer(object), size); }, as_number(memory),
       bytes);
}

hsa::Status on_signal_destroy(hsa::Signal signal) {
  if (!is_destroying || is_forked) return next_signal_destroy(signal);
  hold([](uint64_t object, size_t) { next_signal_destroy({object}); }, signal.handle);
  return hsa::kSuccess;
}

template <typename Pointer>
void redirect(const Runtime& runtime, const char* symbol, Pointer replacement, Pointer& next) {
  redirect_import(runtime.library, symbol, reinterpret_cast<void*>(replacement),
                  reinterpret_cast<void**>(&next));
}

}  // namespace

void watch_frees(const Runtime& runtime) {
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  patience_ms = kPatienceMs;
  atexit(begin_exit);
  redirect(runtime, "free", on_free, next_free);
  redirect(runtime, "_ZdlPv", on_delete, next_delete);
  redirect(runtime, "_ZdlPvm", on_sized_delete, next_sized_delete);
  next_signal_destroy = hsa::signal_destroy.hook(on_signal_destroy);
}

void set_destroying(bool on) {
  if (!is_exiting && std::exchange(is_destroying, on) != on) ++(on ? begun_destructions : ended_destructions);
}

uint64_t handler_is_pending(hsa::Signal signal, int64_t limit) {
  const std::lock_guard lock(mutex);
  pending_handlers.emplace_hint(pending_handlers.end(), ++last_handler, Trigger{signal, limit});
  return last_handler;
}

void await_last_handlers() {
  await_due_handlers();
  patience_ms = 0;  // Their signals go with the runtime.
}

void handler_is_done(uint64_t number) {
  std::unique_lock lock(mutex);
  pending_handlers.erase(number);
  release_due(std::move(lock));
}

}  // namespace tracer::hip
