#include "hip/calls.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "api/function.h"
#include "api/thread_calls.h"
#include "graphs/calls.h"
#include "hip/functions.h"
#include "hip/handlers.h"
#include "hip/late_frees.h"
#include "hip/memory_calls.h"
#include "hip/results.h"
#include "hip/runtime.h"
#include "hip/standing_calls.h"
#include "in_flight/format.h"
#include "in_flight/threads.h"
#include "spool/control.h"
#include "spool/format.h"
#include "spool/writer.h"
#include "stacks/stacks.h"
#include "thread_storage.h"
#include "timing/poller.h"
#include "timing/transfer.h"

namespace tracer::hip {

struct Caller {
  ThreadCalls* calls;  // Saves a second look-up of thread storage. Null before the thread's first call.
  ResultVariables variables;
  bool nested_call_seen;
  // Of the call in progress.
  const Function* function;
  ApiFunction* api;
  uint64_t begin_ns;
  uint64_t stack_id;
  uint64_t cleared_result;
  uint64_t graph_moment;  // 0 unless the function's graph watcher has been entered.
};

namespace {

auto& functions = *new std::vector<Function>;
auto& traced_runtime = *new Runtime{};
thread_local Caller this_caller;

// The first call of the process learns about HIP, and other threads wait for that.
__attribute__((noinline)) void meet(Caller& caller) {
  static std::once_flag learnt;
  caller.calls = &thread_calls;
  const bool was_inside = std::exchange(caller.calls->inside_hip, true);
  std::call_once(learnt, [] { functions = learn_functions(traced_runtime); });
  caller.variables = find_result_variables(traced_runtime);
  caller.calls->inside_hip = was_inside;
}

uint64_t value_of(const uint32_t* variable) { return variable != nullptr ? *variable : spool::kUnknown; }

bool is_linked(const ThreadCalls& calls) { return calls.hip_id != 0 && calls.hip_id != kPausedCall; }

__attribute__((noinline)) void begin_role(Role role, Caller& caller) {
  switch (role) {
    case Role::kClearsLastError:
      caller.cleared_result = value_of(caller.variables.last_error);
      return;
    case Role::kClearsLastResult:
      caller.cleared_result = value_of(caller.variables.last_result);
      return;
    case Role::kCopies:
      return begin_transfer_call(*caller.calls, TransferPart::kCopy, caller.begin_ns);
    case Role::kFills:
      return begin_transfer_call(*caller.calls, TransferPart::kFill, caller.begin_ns);
    case Role::kMakesStreamWait:
      return begin_transfer_call(*caller.calls, TransferPart::kWait, caller.begin_ns);
    case Role::kLaunchesGraph:
      return set_launching_graph(true);
    case Role::kChangesGraph:
      return begin_graph_change();
    case Role::kDestroysStream:
      return set_destroying(true);
    default:
      return;
  }
}

__attribute__((noinline)) void end_role(Role role, const Caller& caller, const CallBlock& block,
                                        uint64_t end_ns) {
  ThreadCalls& calls = *caller.calls;
  if (role == Role::kCopies || role == Role::kFills) {
    end_transfer_call(calls, *caller.api, block.arguments, end_ns);
  }
  close_transfer(calls);
  const bool allocates = role == Role::kAllocates || role == Role::kAllocatesFromPool;
  if (allocates && is_linked(calls)) record_placement(calls.hip_id, *caller.api, block.arguments);
  if (role == Role::kAllocatesFromPool && value_of(caller.variables.last_result) == 0) {
    report_pool_allocation(*caller.api, block.arguments);
  }
  if (role == Role::kStopsTracing) spool::set_paused(true);
  if (role == Role::kLaunchesGraph) set_launching_graph(false);
  if (role == Role::kChangesGraph) end_graph_change();
  if (role == Role::kDestroysStream) set_destroying(false);
}

graphs::Watcher::Call watched(const Caller& caller, const CallBlock& block) {
  return {*caller.calls, caller.variables, block.arguments, caller.api != caller.function->api};
}

uint64_t result_of(Role role, const Caller& caller) {
  const bool cleared = role == Role::kClearsLastError || role == Role::kClearsLastResult;
  return cleared ? caller.cleared_result : value_of(caller.variables.last_result);
}

__attribute__((noinline)) void end_lifetime_call(const Caller& caller, const CallBlock& block,
                                                 uint64_t end_ns) {
  ThreadCalls& calls = *caller.calls;
  const Call call{is_linked(calls) ? calls.hip_id : 0,
                  0,
                  caller.begin_ns,
                  end_ns != 0 ? end_ns : calls.clock.now_ns(),
                  value_of(caller.variables.last_result),
                  caller.stack_id};
  note_lifetime(caller.function->lifetime, *caller.api, call, block.arguments, is_linked(calls));
}

bool is_watched(const Function& function) {
  return function.graph_watcher != nullptr && function.graph_watcher->is_needed();
}

// At the start, since the call may never return.
__attribute__((noinline)) uint64_t take_stack(const Function& function) {
  const bool is_wanted =
      function.may_await_gpu || function.lifetime != Lifetime::kNone || !spool::is_switched_off();
  return is_wanted ? stacks::current_stack_id() : 0;
}

// A jump in the ids shows where work went untraced.
void leave_gap_in_ids() {
  static std::atomic<uint64_t> last_unused{spool::kUnknown};
  if (last_unused.load(std::memory_order_relaxed) !=
      spool::header().last_correlation_id.load(std::memory_order_relaxed))
    last_unused.store(next_correlation_id(), std::memory_order_relaxed);
}

// Apart from `enter_call`, so that a call that is skipped saves no registers for it.
__attribute__((noinline)) Caller* begin_call(Caller& caller, const Function& function, CallBlock& block,
                                             const void* call_site) {
  ThreadCalls& calls = *caller.calls;
  calls.inside_hip = true;
  caller.function = &function;
  caller.api = call_site == function.per_thread_site ? function.per_thread_api : function.api;
  if (function.role == Role::kStartsTracing) spool::set_paused(false);
  caller.stack_id = caller.api->takes_stack() ? take_stack(function) : 0;
  caller.begin_ns = calls.clock.now_ns();
  if (!spool::recording(caller.begin_ns)) {
    leave_gap_in_ids();
    calls.hip_id = kPausedCall;
  } else if (function.api->selected()) {
    calls.hip_id = next_correlation_id();
  }
  block.correlation_id = calls.hip_id;
  in_flight::enter(calls, in_flight::kHipCall, caller.api->code(), caller.begin_ns,
                   is_linked(calls) ? calls.hip_id : 0, caller.stack_id);
  if (function.role != Role::kOrdinary) begin_role(function.role, caller);
  if (is_watched(function)) caller.graph_moment = function.graph_watcher->enter(watched(caller, block));
  return &caller;
}

}  // namespace

void trace_calls_of(const Runtime& runtime) { traced_runtime = runtime; }

size_t block_size() { return traced_runtime.block_size; }

Caller* enter_call(uint32_t id, CallBlock& block, const void* call_site) {
  Caller& caller = located(this_caller);
  if (caller.calls == nullptr) meet(caller);
  ThreadCalls& calls = *caller.calls;
  if (calls.inside_hip) {
    caller.nested_call_seen = true;
    return nullptr;
  }
  disregard_ended_destructions(calls);
  if (id >= functions.size() || functions[id].api == nullptr) return nullptr;
  const Function& function = functions[id];
  calls.skipped_last_call = function.may_be_skipped && spool::is_switched_off() && !is_watched(function);
  if (calls.skipped_last_call) {
    leave_gap_in_ids();
    return nullptr;
  }
  return begin_call(caller, function, block, call_site);
}

void leave_call(Caller& caller, const CallBlock& block) {
  ThreadCalls& calls = *caller.calls;
  const Function& function = *caller.function;
  const uint64_t end_ns = calls.hip_id != kPausedCall ? calls.clock.now_ns() : 0;
  if (is_linked(calls)) {
    const Call call{calls.hip_id,   0, caller.begin_ns, end_ns, result_of(function.role, caller),
                    caller.stack_id};
    caller.api->record(call, block.arguments);
  }
  if (function.lifetime != Lifetime::kNone) end_lifetime_call(caller, block, end_ns);
  if (function.role != Role::kOrdinary) end_role(function.role, caller, block, end_ns);
  if (caller.graph_moment != 0)
    function.graph_watcher->leave(watched(caller, block), std::exchange(caller.graph_moment, 0));
  if (function.may_await_gpu) record_finished_work();
  in_flight::leave(calls, in_flight::kHipCall);
  calls.hip_id = 0;
  calls.inside_hip = false;
}

void note_transfer_command() {
  const Caller& caller = located(this_caller);
  if (caller.function == nullptr || !caller.calls->inside_hip) return;
  caller.calls->made_command = true;
  const Role role = caller.function->role;
  if (role == Role::kCopiesMany || role == Role::kLaunchesGraph) begin_next_transfer(*caller.calls);
}

bool callbacks_arrive() {
  thread_calls.inside_hip = true;
  this_caller.nested_call_seen = false;
  traced_runtime.find<int()>("hipPeekAtLastError")();
  thread_calls.inside_hip = false;
  return this_caller.nested_call_seen;
}

}  // namespace tracer::hip
