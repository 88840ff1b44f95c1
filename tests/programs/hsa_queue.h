// Agents, memory and a queue of sleeping kernels, for the test programs that use HSA without HIP.
#pragma once

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <vector>

#include "check.h"

using Pm4Packet = hsa_ext_amd_aql_pm4_packet_t;

constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;
constexpr uint32_t kExecutable = 4, kBufferBytes = 1 << 20;
constexpr uint64_t kMs = 1'000'000;

const char* code_path;
std::vector<hsa_agent_t> gpus;
hsa_amd_memory_pool_t host_pool;

hsa_status_t find_host_pool(hsa_amd_memory_pool_t pool, void*) {
  uint32_t flags = 0;
  hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED) host_pool = pool;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t add_agent(hsa_agent_t agent, void*) {
  hsa_device_type_t type;
  CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type == HSA_DEVICE_TYPE_CPU) return hsa_amd_agent_iterate_memory_pools(agent, find_host_pool, nullptr);
  gpus.push_back(agent);
  return HSA_STATUS_SUCCESS;
}

void* allocate(hsa_agent_t for_gpu) {
  void* memory;
  if (hsa_amd_memory_pool_allocate(host_pool, kBufferBytes, kExecutable,
                                   &memory))  // Older runtimes refuse it.
    CHECK(hsa_amd_memory_pool_allocate(host_pool, kBufferBytes, 0, &memory));
  CHECK(hsa_amd_agents_allow_access(1, &for_gpu, nullptr, memory));
  return memory;
}

uint64_t load_sleep_kernel(hsa_agent_t gpu) {
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  uint64_t kernel;
  CHECK(hsa_code_object_reader_create_from_file(open(code_path, O_RDONLY), &reader));
  CHECK(
      hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "", &executable));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  CHECK(hsa_executable_freeze(executable, ""));
  CHECK(hsa_executable_get_symbol_by_name(executable, "_Z10vgpu_sleepm.kd", &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
  return kernel;
}

void wait(hsa_signal_t signal) {
  while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED))
    continue;
}

struct Queue {
  explicit Queue(hsa_agent_t gpu) : gpu(gpu), kernel(load_sleep_kernel(gpu)) {
    CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &handle));
    CHECK(hsa_amd_profiling_set_profiler_enabled(handle, 1));
  }

  template <typename Packet>
  hsa_signal_t write(Packet packet, uint16_t header) {
    CHECK(hsa_signal_create(1, 0, nullptr, &packet.completion_signal));
    auto* slot =
        static_cast<Packet*>(handle->base_address) + hsa_queue_add_write_index_relaxed(handle, 1) % 64;
    packet.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    __atomic_store_n(&slot->header, header, __ATOMIC_RELEASE);
    return packet.completion_signal;
  }

  void ring() {
    hsa_signal_store_screlease(handle->doorbell_signal, hsa_queue_load_write_index_relaxed(handle) - 1);
  }

  template <typename Packet>
  void run(const Packet& packet, uint16_t header) {
    const hsa_signal_t signal = write(packet, header);
    ring();
    wait(signal);
  }

  void run(const Pm4Packet& packet) { run(packet, kBarrierBit); }

  // Each workgroup has 100 work-items, and so two waves.
  hsa_signal_t write_kernel(uint32_t workgroups, uint64_t duration_ns = kMs) {
    hsa_kernel_dispatch_packet_t packet = {0, 1, 100, 1, 1, 0, 100 * workgroups, 1, 1};
    packet.kernel_object = kernel;
    packet.kernarg_address = new (allocate(gpu)) uint64_t{duration_ns};
    return write(packet, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  }

  void run_kernel(uint32_t workgroups, uint64_t duration_ns = kMs) {
    const hsa_signal_t signal = write_kernel(workgroups, duration_ns);
    ring();
    wait(signal);
  }

  const hsa_agent_t gpu;
  const uint64_t kernel;
  hsa_queue_t* handle;
};
