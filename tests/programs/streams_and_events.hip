// Programs whose schedule depends on queues, events and the default stream.
// Usage: streams_and_events SCENARIO [MS], where MS is the length of the kernel named `heavy`.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <map>
#include <string>
#include <vector>

#include "check.h"

constexpr uint64_t kMs = 1'000'000;
constexpr int kStreams = 4;

__global__ void warm_up() {}
__global__ void heavy_vgpu_sleep(uint64_t) {}
__global__ void light_vgpu_sleep(uint64_t) {}

struct Program {
  uint64_t heavy_ms;
  hipStream_t streams[kStreams];

  void heavy(hipStream_t stream) const { heavy_vgpu_sleep<<<1, 64, 0, stream>>>(heavy_ms * kMs); }
  void light(hipStream_t stream, uint64_t ms) const { light_vgpu_sleep<<<1, 64, 0, stream>>>(ms * kMs); }
};

hipEvent_t record(hipStream_t stream) {
  hipEvent_t event;
  CHECK(hipEventCreate(&event));
  CHECK(hipEventRecord(event, stream));
  return event;
}

// One kernel, then three side by side, then one that needs all three.
void diamond(const Program& program) {
  const hipStream_t* streams = program.streams;
  program.light(streams[0], 20);
  const hipEvent_t fork = record(streams[0]);
  for (int branch = 1; branch < kStreams; ++branch) {
    CHECK(hipStreamWaitEvent(streams[branch], fork, 0));
    branch == 1 ? program.heavy(streams[branch]) : program.light(streams[branch], 30);
    CHECK(hipStreamWaitEvent(streams[0], record(streams[branch]), 0));
  }
  program.light(streams[0], 20);
}

// The host waits for one stream, and later for an event, before it launches more.
void host_waits(const Program& program) {
  const hipStream_t* streams = program.streams;
  program.light(streams[0], 20);
  program.heavy(streams[1]);
  const hipEvent_t heavy_done = record(streams[1]);
  CHECK(hipStreamSynchronize(streams[0]));
  usleep(20'000);
  program.light(streams[2], 30);
  CHECK(hipEventSynchronize(heavy_done));
  program.light(streams[3], 30);
  program.light(streams[0], 20);
}

// A kernel and a blocking copy on the default stream part the other streams' work.
void default_stream(const Program& program) {
  std::vector<char> host(1 << 16);
  void* device;
  CHECK(hipMalloc(&device, host.size()));
  program.heavy(program.streams[0]);
  program.light(program.streams[1], 30);
  program.light(nullptr, 20);
  program.light(program.streams[2], 30);
  program.light(program.streams[1], 30);
  CHECK(hipMemcpy(host.data(), device, host.size(), hipMemcpyDeviceToHost));
  program.light(program.streams[0], 20);
  CHECK(hipFree(device));
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const Program&)> scenarios = {
      {"diamond", diamond}, {"host_waits", host_waits}, {"default_stream", default_stream}};
  EXPECT(argc >= 2 && scenarios.count(argv[1]));
  Program program{argc > 2 ? std::stoull(argv[2]) : 80, {}};
  for (hipStream_t& stream : program.streams) CHECK(hipStreamCreate(&stream));
  for (hipStream_t stream : program.streams) warm_up<<<1, 64, 0, stream>>>();
  CHECK(hipDeviceSynchronize());
  scenarios.at(argv[1])(program);
  CHECK(hipDeviceSynchronize());
}
