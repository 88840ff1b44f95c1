// Allocates, copies and runs kernels on the second GPU through HSA, without HIP.
//
// Usage: hsa_work CODE_OBJECT [abruptly]
#include <unistd.h>

#include <cstring>

#include "check.h"
#include "hsa_queue.h"

namespace {

hsa_agent_t owner_of(void* memory) {
  hsa_amd_pointer_info_t info{sizeof info};
  CHECK(hsa_amd_pointer_info(memory, &info, nullptr, nullptr, nullptr));
  return info.agentOwner;
}

void* allocate_on(hsa_agent_t gpu, size_t bytes) {
  hsa_amd_memory_pool_t pool;
  const auto take_first = [](hsa_amd_memory_pool_t first, void* chosen) {
    *static_cast<hsa_amd_memory_pool_t*>(chosen) = first;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_amd_agent_iterate_memory_pools(gpu, take_first, &pool);
  void* memory;
  CHECK(hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
  return memory;
}

// Up as one run of bytes, and back as a rectangle. One signal serves both.
void copy_up_and_back(hsa_agent_t gpu) {
  auto* host = static_cast<char*>(allocate(gpu));
  void* device = allocate_on(gpu, 3 << 20);
  hsa_signal_t signal;
  CHECK(hsa_signal_create(1, 0, nullptr, &signal));
  std::memset(host, 7, 8192);
  CHECK(hsa_amd_memory_async_copy(device, gpu, host, owner_of(host), 8192, 0, nullptr, signal));
  wait(signal);

  std::memset(host, 0, 8192);
  const hsa_pitched_ptr_t to{host, 256, 4096}, from{device, 256, 4096};
  const hsa_dim3_t origin{0, 0, 0}, extent{128, 5, 2};
  hsa_signal_store_relaxed(signal, 1);
  CHECK(hsa_amd_memory_async_copy_rect(&to, &origin, &from, &origin, &extent, gpu, hsaDeviceToHost, 0,
                                       nullptr, signal));
  wait(signal);
  EXPECT(host[0] == 7);
  CHECK(hsa_amd_memory_pool_free(device));
  CHECK(hsa_signal_destroy(signal));
}

// The app's own view of a kernel's times must be as it is untraced.
void run_kernels(hsa_agent_t gpu) {
  Queue queue(gpu);
  for (uint32_t workgroups = 1; workgroups <= 3; ++workgroups) {
    const hsa_signal_t signal = queue.write_kernel(workgroups, workgroups * kMs);
    queue.ring();
    wait(signal);
    hsa_amd_profiling_dispatch_time_t times;
    CHECK(hsa_amd_profiling_get_dispatch_time(gpu, signal, &times));
    std::printf("%lu %lu\n", times.start, times.end);
    CHECK(hsa_signal_destroy(signal));
  }
  CHECK(hsa_queue_destroy(queue.handle));
}

}  // namespace

int main(int count, char** words) {
  // A runtime that is started twice gives out the same handles for other things.
  CHECK(hsa_init());
  CHECK(hsa_iterate_agents(add_agent, nullptr));
  CHECK(hsa_amd_memory_pool_free(allocate_on(gpus[1], 3 << 20)));
  gpus.clear();
  CHECK(hsa_shut_down());
  CHECK(hsa_init());
  CHECK(hsa_iterate_agents(add_agent, nullptr));
  code_path = words[1];
  copy_up_and_back(gpus[1]);
  run_kernels(gpus[1]);
  std::fflush(stdout);
  if (count > 2) _exit(0);
  CHECK(hsa_shut_down());
}
