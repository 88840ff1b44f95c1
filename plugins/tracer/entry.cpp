// Where the HSA runtime enters the tracer (HSA_TOOLS_LIB), and the order in which its parts start and finish.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "hip/attach.h"
#include "hip/late_frees.h"
#include "hsa/abi.h"
#include "hsa/agents.h"
#include "hsa/calls.h"
#include "hsa/table.h"
#include "in_flight/file.h"
#include "in_flight/process.h"
#include "queues/client.h"
#include "queues/creation.h"
#include "queues/doorbells.h"
#include "queues/kernels.h"
#include "spool/writer.h"
#include "threads.h"
#include "timing/copies.h"
#include "timing/loans.h"
#include "timing/poller.h"
#include "timing/stand_ins.h"

namespace tracer {
namespace {

hsa::Function<hsa::Status()> hsa_init{"hsa_init"};
hsa::Function<hsa::Status()> hsa_shut_down{"hsa_shut_down"};
decltype(hsa_init)::Pointer next_init, next_shut_down;
std::atomic<int> runtime_users{0};
pid_t runtime_owner;

auto& clients = *new std::vector<QueueClient*>;
// 0 while the tracer is not loaded. A forked child must not touch its parent's GPU.
std::atomic<pid_t> loaded_in{0};

// Another library, such as MPI, may have started the HSA runtime before HIP does.
hsa::Status on_init() {
  const hsa::Status status = next_init();
  if (status != hsa::kSuccess) return status;
  ++runtime_users;
  hip::attach_if_calling();
  return status;
}

void finish() {
  if (loaded_in.exchange(0) != getpid()) return;
  finish_timing();
  for (QueueClient* client : clients) client->finish();
}

// By the time of OnUnload the runtime refuses every call, and ROCm 5 and 6.0 never get there.
hsa::Status on_shut_down() {
  if (--runtime_users == 0) {
    finish();
    hip::await_last_handlers();
  }
  return next_shut_down();
}

void finish_at_exit() {
  if (loaded_in == getpid()) hip::finish();
  finish();
  if (runtime_owner == getpid()) in_flight::close_file();
}

uint64_t records_on_their_way() {
  uint64_t count = unrecorded_work();
  for (QueueClient* client : clients) count += client->unrecorded();
  return count;
}

// This may run in a signal handler, so it only waits for other threads, and not for long.
void wait_before_abrupt_exit() {
  constexpr uint64_t kPatienceNs = 1000000000;
  if (loaded_in == getpid()) wait_while_shrinking(records_on_their_way, kPatienceNs);
  if (runtime_owner == getpid()) in_flight::close_file();
}

void register_exit_handlers() {
  atexit(finish_at_exit);
  at_quick_exit(wait_before_abrupt_exit);
  // From plugins/roctx/exit.cpp, which is preloaded.
  if (void* call_before_exit = dlsym(RTLD_DEFAULT, "rocprof_py_call_before_exit")) {
    reinterpret_cast<void (*)(void (*)())>(call_before_exit)(wait_before_abrupt_exit);
  }
}

void make_clients() {
  clients.clear();
  for (const ClientFactory factory : ClientRegistration::factories()) {
    if (QueueClient* client = factory()) clients.push_back(client);
  }
}

bool load(hsa::RootTable* table) {
  if (loaded_in == getpid()) {
    spool::diagnostic(spool::kWarning, "second_runtime",
                      "the process started a second copy of the HSA runtime, whose work is not traced");
    return false;
  }
  if (!hsa::adopt_table(table)) return false;
  spool::fact("tracer", "loaded");
  discover_agents();
  hook_kernel_loading();
  hook_loans();
  hook_time_queries();
  hook_doorbells();
  hook_copies();
  make_clients();
  hook_queue_creation(clients);
  in_flight::start();
  start_timing();
  runtime_users = 1;
  runtime_owner = getpid();
  next_init = hsa_init.hook(on_init);
  next_shut_down = hsa_shut_down.hook(on_shut_down);
  if (getenv("ROCPROF_PY_HSA_TRACE") != nullptr) hsa::hook_calls();
  hip::attach_if_calling();
  loaded_in = getpid();
  register_exit_handlers();
  return true;
}

}  // namespace
}  // namespace tracer

extern "C" __attribute__((visibility("default"))) bool OnLoad(tracer::hsa::RootTable* table, uint64_t,
                                                              uint64_t, const char* const*) {
  return tracer::load(table);
}

extern "C" __attribute__((visibility("default"))) void OnUnload() { tracer::finish(); }
