#include "hip/calls.h"

#include <cstring>
#include <utility>

#include "api/function.h"
#include "api/thread_calls.h"
#include "spool/control.h"

namespace tracer::hip {
namespace {

enum class Role { kOrdinary, kClearsLastError, kStartsTracing, kStopsTracing };

struct Function {
  ApiFunction* api = nullptr;
  Role role = Role::kOrdinary;
  bool has_result = false;
};

auto& functions = *new std::vector<Function>;
int (*peek_at_last_error)() = nullptr;

struct OpenCall {
  uint64_t begin_ns;
  uint64_t result;
  bool nested_call_seen;
};
thread_local OpenCall open_call;

Role role_of(const std::string& name) {
  if (name == "hipGetLastError" || name == "hipExtGetLastError") return Role::kClearsLastError;
  if (name == "hipProfilerStart") return Role::kStartsTracing;
  if (name == "hipProfilerStop") return Role::kStopsTracing;
  return Role::kOrdinary;
}

// The callbacks carry no result, but each call has just left its own as the last error, and peeking keeps it.
uint64_t last_result() { return static_cast<uint32_t>(peek_at_last_error()); }

}  // namespace

void describe_functions(const Runtime& runtime) {
  const std::vector<Row> rows = read_table("hip.txt");
  const auto name_of = runtime.find<const char*(uint32_t)>("hipApiName");
  peek_at_last_error = runtime.find<int()>("hipPeekAtLastError");
  functions.resize(runtime.last_function_id + 1);
  for (uint32_t id = 1; id < functions.size(); ++id) {
    const char* name = name_of(id);
    if (name == nullptr || strcmp(name, "unknown") == 0) continue;
    auto* api = new ApiFunction("hip", name, find_row(rows, name, runtime.release));
    functions[id] = {api, role_of(name), runtime.gives_results && api->returns_status()};
  }
}

bool enter_call(uint32_t id, CallBlock& block) {
  ThreadCalls& calls = thread_calls;
  OpenCall& call = open_call;
  if (calls.inside_hip) {
    call.nested_call_seen = true;
    return false;
  }
  if (id >= functions.size() || functions[id].api == nullptr) return false;
  const Function& function = functions[id];
  calls.inside_hip = true;
  if (function.role == Role::kStartsTracing) spool::set_paused(false);
  if (function.role == Role::kClearsLastError && function.has_result) call.result = last_result();
  call.begin_ns = spool::now_ns();
  if (!spool::recording(call.begin_ns)) {
    calls.hip_id = kPausedCall;
  } else if (function.api->selected()) {
    calls.hip_id = next_correlation_id();
  }
  block.correlation_id = calls.hip_id;
  return true;
}

void leave_call(uint32_t id, const CallBlock& block) {
  ThreadCalls& calls = thread_calls;
  const Function& function = functions[id];
  if (calls.hip_id != 0 && calls.hip_id != kPausedCall) {
    const OpenCall& open = open_call;
    Call call{calls.hip_id, 0, open.begin_ns, spool::now_ns(), spool::kUnknown};
    if (function.has_result)
      call.result = function.role == Role::kClearsLastError ? open.result : last_result();
    function.api->record(call, block.arguments);
  }
  if (function.role == Role::kStopsTracing) spool::set_paused(true);
  calls.hip_id = 0;
  calls.inside_hip = false;
}

bool callbacks_arrive() {
  const OwnCalls own;
  open_call.nested_call_seen = false;
  peek_at_last_error();
  return open_call.nested_call_seen;
}

OwnCalls::OwnCalls() { thread_calls = {true, kPausedCall, 0}; }
OwnCalls::~OwnCalls() { thread_calls = {}; }

}  // namespace tracer::hip
