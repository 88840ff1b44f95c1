// Drives the virtual GPU with bare HSA packets, as a profiler does, rightly and wrongly.
//
// Usage: device_rules CODE_OBJECT SCENARIO [BLOCK:INSTANCE:EVENT...]. Each reading prints one line of values.
#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "check.h"

#define AQLPROFILE(name)                                      \
  reinterpret_cast<decltype(&hsa_ven_amd_aqlprofile_##name)>( \
      dlsym(aqlprofile, "hsa_ven_amd_aqlprofile_" #name))

using Pm4Packet = hsa_ext_amd_aql_pm4_packet_t;
using Profile = hsa_ven_amd_aqlprofile_profile_t;

constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;
constexpr uint32_t kExecutable = 4, kBufferBytes = 1 << 20;
constexpr uint64_t kMs = 1'000'000;
constexpr auto kEnableCommand = static_cast<hsa_ven_amd_aqlprofile_info_type_t>(6);

void* aqlprofile;
const char* code_path;
std::vector<hsa_agent_t> gpus;
hsa_amd_memory_pool_t host_pool;
std::vector<hsa_ven_amd_aqlprofile_event_t> events;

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

struct Counters {
  Counters(hsa_agent_t gpu, void* commands) {
    profile = {gpu, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC, events.data(), uint32_t(events.size())};
    CHECK(AQLPROFILE(start)(&profile, nullptr));
    profile.command_buffer.ptr = commands;
    profile.output_buffer.ptr = allocate(gpu);
    CHECK(AQLPROFILE(start)(&profile, &start));
    CHECK(AQLPROFILE(read)(&profile, &read));
    CHECK(AQLPROFILE(stop)(&profile, &stop));
    Profile lone = {gpu};
    CHECK(AQLPROFILE(get_info)(&lone, kEnableCommand, nullptr));
    lone.command_buffer.ptr = allocate(gpu);
    CHECK(AQLPROFILE(get_info)(&lone, kEnableCommand, &enable));
  }

  explicit Counters(hsa_agent_t gpu) : Counters(gpu, allocate(gpu)) {}

  // For each event, the sum of its samples.
  void print(Queue& queue, uint16_t header = kBarrierBit) {
    queue.run(read, header);
    std::vector<uint64_t> sums(events.size());
    const auto add = [](auto, hsa_ven_amd_aqlprofile_info_data_t* sample, void* sums) {
      for (size_t i = 0; i < events.size(); ++i) {
        if (std::memcmp(&events[i], &sample->pmc_data.event, sizeof events[i]) == 0)
          static_cast<uint64_t*>(sums)[i] += sample->pmc_data.result;
      }
      return HSA_STATUS_SUCCESS;
    };
    CHECK(AQLPROFILE(iterate_data)(&profile, add, sums.data()));
    for (const uint64_t sum : sums) std::printf("%lu ", sum);
    std::puts("");
  }

  Profile profile;
  Pm4Packet start{}, read{}, stop{}, enable{};
};

void doorbell() {
  Queue silent(gpus[0]), other(gpus[0]);
  const hsa_signal_t signal = silent.write_kernel(1, 10);
  for (int i = 0; i < 3; ++i) other.run_kernel(1);
  EXPECT(hsa_signal_load_scacquire(signal) == 1);
  silent.ring();
  wait(signal);
}

void duration() {
  for (const hsa_agent_t gpu : gpus) {
    Queue queue(gpu);
    const hsa_signal_t signal = queue.write_kernel(1, 3 * kMs);
    queue.ring();
    wait(signal);
    hsa_amd_profiling_dispatch_time_t time;
    CHECK(hsa_amd_profiling_get_dispatch_time(gpu, signal, &time));
    std::printf("%lu\n", time.end - time.start);
  }
}

void count() {
  Queue queue(gpus[0]);
  Counters counters(gpus[0]);
  queue.run(counters.start);
  queue.run_kernel(2560, 2 * kMs);
  counters.print(queue);
}

void restart() {
  Queue queue(gpus[0]);
  Counters counters(gpus[0]);
  queue.run(counters.start);
  for (const uint32_t workgroups : {10, 5}) {
    queue.run_kernel(workgroups);
    counters.print(queue);
  }
  queue.run(counters.start);
  queue.run_kernel(1);
  counters.print(queue);
}

void second_queue() {
  Queue first(gpus[0]), second(gpus[0]);
  Counters counters(gpus[0]);
  first.run(counters.start);
  second.run_kernel(10);
  counters.print(first);
  second.run(counters.enable);
  second.run_kernel(7);
  counters.print(first);
}

void second_gpu() {
  Queue queues[] = {Queue(gpus[0]), Queue(gpus[1])};
  Counters counters[] = {Counters(gpus[0]), Counters(gpus[1])};
  for (const int gpu : {0, 1}) queues[gpu].run(counters[gpu].start);
  for (const int gpu : {0, 1}) queues[gpu].run_kernel(10 + gpu);
  for (const int gpu : {0, 1}) counters[gpu].print(queues[gpu]);
}

void early_read() {
  Queue queue(gpus[0]);
  Counters counters(gpus[0]);
  queue.run(counters.start);
  queue.write_kernel(10, 300 * kMs);
  counters.print(queue, 0);
  counters.print(queue);
}

void start_from(void* commands) { Queue(gpus[0]).run(Counters(gpus[0], commands).start); }

int main(int argc, char** argv) {
  CHECK(hsa_init());
  CHECK(hsa_iterate_agents(add_agent, nullptr));
  EXPECT(aqlprofile = dlopen("libhsa-amd-aqlprofile64.so", RTLD_NOW));
  code_path = argv[1];
  for (int i = 3; i < argc; ++i) {
    unsigned block, instance, event;
    EXPECT(std::sscanf(argv[i], "%u:%u:%u", &block, &instance, &event) == 3);
    events.push_back({static_cast<hsa_ven_amd_aqlprofile_block_name_t>(block), instance, event});
  }
  const std::map<std::string, void (*)()> scenarios = {
      {"doorbell", doorbell},
      {"duration", duration},
      {"count", count},
      {"restart", restart},
      {"second_queue", second_queue},
      {"second_gpu", second_gpu},
      {"early_read", early_read},
      {"foreign_commands", [] { start_from(allocate(gpus[1])); }},
      {"pageable_commands", [] { start_from(std::aligned_alloc(4096, kBufferBytes)); }},
      {"blank_packet", [] { Queue(gpus[0]).run(Pm4Packet{}); }},
  };
  scenarios.at(argv[2])();
}
