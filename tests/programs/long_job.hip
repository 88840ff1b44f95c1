// A job that launches for long. Usage: long_job COUNT [PER_SECOND], or long_job serve
//
// Before its first step it makes what all steps use: two streams, two buffers, and the open range "job".
// Step N is a range "step" with a kernel of 1 + N % 61 workgroups on stream N % 2, and in every hundredth a
// copy from the pinned buffer to the device. With a COUNT, only every thousandth step has a range.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <string>
#include <thread>

#include "check.h"

__global__ void step() {}
__global__ void in_graph() {}
__global__ void vgpu_sleep(uint64_t) {}

namespace {

const auto push = reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"));
const auto pop = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "roctxRangePop"));

hipStream_t streams[2];
void* on_device;
void* pinned;
uint64_t steps_done = 0;

void set_up() {
  // Its handle is likely to be used again.
  CHECK(hipStreamCreate(&streams[0]));
  CHECK(hipStreamDestroy(streams[0]));
  CHECK(hipMalloc(&on_device, 512));
  CHECK(hipFree(on_device));
  CHECK(hipStreamCreateWithFlags(&streams[0], hipStreamNonBlocking));
  CHECK(hipStreamCreateWithPriority(&streams[1], hipStreamDefault, -1));
  CHECK(hipMalloc(&on_device, 1 << 20));
  CHECK(hipHostMalloc(&pinned, 1 << 16));
  if (push != nullptr) push("job");
}

void take_step(bool has_range) {
  const uint64_t number = steps_done++;
  has_range &= push != nullptr;
  if (has_range) push("step");
  step<<<1 + number % 61, 64, 0, streams[number % 2]>>>();
  if (number % 100 == 0) CHECK(hipMemcpyAsync(on_device, pinned, 1 << 16, hipMemcpyDefault, streams[0]));
  if (has_range) pop();
  if (number % 1000 == 999) CHECK(hipDeviceSynchronize());
}

// A graph of kernels of 1, 2, 3 and more workgroups, captured in a range of that name.
hipGraphExec_t capture_graph(const char* range) {
  constexpr unsigned kNodes = 100;
  hipGraph_t graph;
  hipGraphExec_t executable;
  CHECK(hipStreamBeginCapture(streams[0], hipStreamCaptureModeGlobal));
  push(range);
  for (unsigned node = 0; node < kNodes; ++node) in_graph<<<1 + node, 64, 0, streams[0]>>>();
  pop();
  CHECK(hipStreamEndCapture(streams[0], &graph));
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK(hipGraphDestroy(graph));
  return executable;
}

// Each round launches a graph that stays, and one that it captures and destroys.
void renew_graphs(uint64_t rounds) {
  static const hipGraphExec_t lasting = capture_graph("lasting");
  while (rounds-- > 0) {
    const hipGraphExec_t brief = capture_graph("brief");
    for (const hipGraphExec_t each : {lasting, brief}) CHECK(hipGraphLaunch(each, streams[0]));
    CHECK(hipStreamSynchronize(streams[0]));
    CHECK(hipGraphExecDestroy(brief));
  }
}

void tear_down() {
  if (push != nullptr) pop();
  CHECK(hipDeviceSynchronize());
  CHECK(hipFree(on_device));
  CHECK(hipHostFree(pinned));
  for (hipStream_t stream : streams) CHECK(hipStreamDestroy(stream));
}

// Takes orders from standard input, and answers each with a line once it is done.
void serve(const char* program) {
  char order[16];
  for (uint64_t count;
       std::printf("%d\n", getpid()), std::fflush(stdout), std::scanf("%15s %lu", order, &count) == 2;) {
    if (order == std::string("steps")) {
      while (count-- > 0) take_step(true);
      CHECK(hipDeviceSynchronize());
    } else if (order == std::string("graphs")) {
      renew_graphs(count);
    } else if (order == std::string("sleep")) {
      vgpu_sleep<<<1, 64, 0, streams[0]>>>(count);
    } else {
      EXPECT(order == std::string("child"));
      EXPECT(std::system((program + (" " + std::to_string(count)) + " >/dev/null").c_str()) == 0);
    }
  }
}

void run(uint64_t count, uint64_t per_second) {
  const auto start = std::chrono::steady_clock::now();
  while (steps_done < count) {
    take_step(steps_done % 1000 == 0);
    if (per_second != 0 && steps_done % 100 == 0)
      std::this_thread::sleep_until(start + std::chrono::nanoseconds(steps_done * 1000000000 / per_second));
  }
}

}  // namespace

// It ends by printing its peak memory in KiB, and the boot clock.
int main(int count, char** words) {
  EXPECT(count >= 2);
  set_up();
  if (words[1] == std::string("serve")) {
    serve(words[0]);
  } else {
    run(std::stoull(words[1]), count > 2 ? std::stoull(words[2]) : 0);
  }
  tear_down();
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  std::printf("%ld %ld\n", usage.ru_maxrss, now.tv_sec * 1000000000 + now.tv_nsec);
}
