// How a part of the tracer adds packets to the app's queues: the counter collector and the kernel recorder
// do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "hsa/abi.h"
#include "hsa/agents.h"

namespace tracer {

// A hardware queue of the app. The object lives as long as the process.
struct Queue {
  hsa::Queue* handle;
  const Gpu* gpu;
  uint32_t id;  // From 0 in this process, never reused: the `queue` of the database.
  bool from_hip;
};

// A loaded kernel. The object lives as long as the process.
struct Kernel {
  std::string name;  // Mangled, without ".kd"; empty if the kernel was not loaded through the HSA loader.
  uint64_t name_id;  // Its string in the spool.
  hsa::Executable executable;
  uint32_t kernarg_size;
  bool internal;  // One of HIP's own copy and fill kernels.
  uint32_t vgprs;
  uint32_t accum_vgprs;
  uint32_t sgprs;
  uint16_t wave_size;
  bool is_collective = false;  // One of RCCL's.
  uint64_t name_hash = 0;
};

struct Dispatch {
  const Queue* queue;
  const Kernel* kernel;
  uint64_t index;           // The `dispatch_index` of the database; spool::kUnknown unless recorded.
  uint64_t correlation_id;  // Of the call that submitted it, or 0.
  bool recorded;            // False for an internal kernel, and while tracing is paused.
};

constexpr size_t kMostAddedPackets = 6;

// What goes to the hardware in place of one packet of the app: before, packet, after.
struct Submission {
  std::vector<hsa::Packet> before;
  hsa::Packet packet;
  std::vector<hsa::Packet> after;
};

// Calls for one queue never overlap; calls for different queues do. Queues have profiling enabled, and
// packets wait in the app's ring while the hardware's is full. A client is never destroyed.
class QueueClient {
 public:
  virtual ~QueueClient() = default;

  // Before the app is given the queue. Only here may a client make one of its own: the runtime corrupts its
  // heap when two threads make queues at once.
  virtual void queue_created(const Queue&) {}
  virtual void queue_destroying(const Queue&) {}

  // Whether it can take a dispatch without waiting. While it cannot, the packets stay in the app's ring.
  virtual bool has_room(const Queue&) { return true; }

  // On any thread, which holds the queue's lock: submit nothing to that queue here. Leave the packet's
  // completion signal on it, and add no more than kMostAddedPackets.
  virtual void on_dispatch(const Dispatch&, Submission&) = 0;

  // After the doorbell, with the lock still held. What is done here does not delay the GPU.
  virtual void submitted(const Queue&) {}

  // A barrier or vendor packet.
  virtual void on_other_packet(const Queue&, Submission&) {}

  // Above 0 while a thread of the client has records yet to write. It may be asked from a signal handler.
  virtual uint64_t unrecorded() { return 0; }

  // Once, at exit or hsa_shut_down, while the runtime still works. Not in the child of a fork.
  virtual void finish() {}
};

// Called when the tool loads, after the GPUs are known: the time to hook HSA functions. Returns null if this
// run does not ask for the client. Settings come from ROCPROF_PY_* environment variables.
using ClientFactory = QueueClient* (*)();

// In the client's own file: `const ClientRegistration registration{make_collector};`
struct ClientRegistration {
  explicit ClientRegistration(ClientFactory factory) { factories().push_back(factory); }

  static std::vector<ClientFactory>& factories() {
    static std::vector<ClientFactory> registered;
    return registered;
  }
};

}  // namespace tracer
