// GPU work of known shape, for the tracer's tests. Usage: work SCENARIO [NUMBER...]
#include <dlfcn.h>
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

__global__ void vgpu_sleep(uint64_t) {}
__global__ void first() {}
__global__ void second() {}
__global__ void third() {}
template <typename Value>
__global__ void scale(Value* values) {
  __shared__ Value tile[64];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[63 - threadIdx.x];
}
__device__ char table[512];

namespace {

using Numbers = std::vector<long>;

hipStream_t new_stream() {
  hipStream_t stream;
  CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

char* device_memory(size_t bytes) {
  char* memory;
  CHECK(hipMalloc(&memory, bytes));
  return memory;
}

char* pinned_memory(size_t bytes) {
  char* memory;
  CHECK(hipHostMalloc(&memory, bytes));
  return memory;
}

std::atomic<bool> released;

void wait_for_release(hipStream_t, hipError_t, void*) {
  while (!released) usleep(100);
}

void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
  for (std::thread& thread : threads) thread.join();
}

// Four threads, two on each GPU. Every size says which thread it belongs to.
void threads(const Numbers&) {
  in_threads(4, [](int index) {
    std::printf("thread %d %ld\n", index, syscall(SYS_gettid));
    CHECK(hipSetDevice(index / 2));
    const hipStream_t stream = new_stream();
    const size_t bytes = 65536 * (index + 1);
    char* device = device_memory(bytes);
    char* host = pinned_memory(bytes);
    CHECK(hipMemcpyAsync(device, host, bytes, hipMemcpyHostToDevice, stream));
    for (int launch = 0; launch < 25; ++launch) first<<<dim3(index + 1, 2, 3), dim3(32, 4, 2), 0, stream>>>();
    CHECK(hipMemsetAsync(device, 7 + index, bytes / 2, stream));
    CHECK(hipMemcpyAsync(host, device, bytes / 4, hipMemcpyDeviceToHost, stream));
    CHECK(hipStreamSynchronize(stream));
    EXPECT(host[0] == 7 + index);
    CHECK(hipFree(device));
  });
}

// Each of the threads launches kernels whose grid says which thread and which launch it is.
void crowd(const Numbers& numbers) {
  in_threads(numbers[0], [&](int index) {
    std::printf("thread %d %ld\n", index, syscall(SYS_gettid));
    const hipStream_t stream = new_stream();
    for (int launch = 0; launch < numbers[1]; ++launch)
      first<<<dim3(index + 1, launch + 1), 1, 0, stream>>>();
    CHECK(hipStreamSynchronize(stream));
  });
}

// One copy or memset of each form, each of another size.
void copies(const Numbers&) {
  std::vector<char> pageable(1 << 16);
  char* pinned = pinned_memory(1 << 16);
  char* device = device_memory(1 << 16);
  char* other = device_memory(1 << 16);
  CHECK(hipSetDevice(1));
  char* peer = device_memory(1 << 16);
  CHECK(hipSetDevice(0));
  const hipStream_t stream = new_stream();

  CHECK(hipMemcpy(device, pageable.data(), 1001, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(pageable.data(), device, 1002, hipMemcpyDeviceToHost));
  CHECK(hipMemcpy(other, device, 1003, hipMemcpyDeviceToDevice));
  CHECK(hipMemcpy(device, pinned, 1004, hipMemcpyDefault));
  CHECK(hipMemcpyAsync(pinned, device, 1005, hipMemcpyDeviceToHost, stream));
  CHECK(hipMemcpyHtoD(device, pageable.data(), 1006));
  CHECK(hipMemcpyPeer(peer, 1, device, 0, 1007));
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(table), pageable.data(), 108));
  CHECK(hipMemcpyFromSymbol(pageable.data(), HIP_SYMBOL(table), 109));
  CHECK(hipMemcpy2D(other, 256, device, 256, 128, 10, hipMemcpyDeviceToDevice));
  hipMemcpy3DParms volume{};
  volume.srcPtr = make_hipPitchedPtr(device, 256, 256, 8);
  volume.dstPtr = make_hipPitchedPtr(other, 256, 256, 8);
  volume.extent = make_hipExtent(64, 4, 3);
  volume.kind = hipMemcpyDeviceToDevice;
  CHECK(hipMemcpy3D(&volume));
  CHECK(hipMemset(device, 1, 2048));
  CHECK(hipMemset(device + 1, 2, 2001));
  CHECK(hipMemsetD32Async(device, 3, 100, stream));
  scale<<<1, 64, 128, stream>>>(reinterpret_cast<float*>(device));
  CHECK(hipDeviceSynchronize());
}

hipGraphExec_t captured_graph(hipStream_t stream, const std::function<void()>& work) {
  hipGraph_t captured;
  hipGraphExec_t executable;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  work();
  CHECK(hipStreamEndCapture(stream, &captured));
  CHECK(hipGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
  return executable;
}

// A graph of a memset, three kernels and a copy, launched several times.
void graph(const Numbers& numbers) {
  const hipStream_t stream = new_stream();
  char* device = device_memory(8192);
  const hipGraphExec_t executable = captured_graph(stream, [&] {
    CHECK(hipMemsetAsync(device, 1, 4096, stream));
    first<<<1, 64, 0, stream>>>();
    second<<<2, 64, 0, stream>>>();
    third<<<3, 64, 0, stream>>>();
    CHECK(hipMemcpyAsync(device + 4096, device, 4096, hipMemcpyDeviceToDevice, stream));
  });
  for (int launch = 0; launch < numbers[0]; ++launch) CHECK(hipGraphLaunch(executable, stream));
  CHECK(hipStreamSynchronize(stream));
}

// A graph of kernels alone, which ROCm 6 submits as one command. Each lasts 1 us more than the one before.
void chain(const Numbers& numbers) {
  const hipStream_t stream = new_stream();
  const hipGraphExec_t executable = captured_graph(stream, [&] {
    for (int index = 1; index <= numbers[1]; ++index) vgpu_sleep<<<index, 1, 0, stream>>>(index * 1000);
  });
  for (int launch = 0; launch < numbers[0]; ++launch) {
    CHECK(hipGraphLaunch(executable, stream));
    CHECK(hipStreamSynchronize(stream));
  }
}

// Prints what the app sees of errors, which must not depend on the tracer.
void errors(const Numbers&) {
  void* memory = nullptr;
  std::printf("%d\n", hipMalloc(&memory, size_t{1} << 50));
  std::printf("%d\n", hipPeekAtLastError());
  std::printf("%d\n", hipGetLastError());
  std::printf("%d\n", hipGetLastError());
  std::printf("%d\n", hipSetDevice(99));
  std::printf("%d\n", hipGetDevice(nullptr));
  // The runtime refuses these before it follows the wild pointers.
  std::printf("%d\n", hipDeviceGetAttribute(reinterpret_cast<int*>(8), hipDeviceAttributeWarpSize, 99));
  std::printf("%d\n", hipModuleGetFunction(nullptr, nullptr, nullptr));
  first<<<1, 5000>>>();
  std::printf("%d\n", hipGetLastError());
}

// Kernels on two streams, joined by an event, between two timing events.
void events(const Numbers&) {
  const hipStream_t producer = new_stream();
  const hipStream_t consumer = new_stream();
  hipEvent_t start, produced;
  CHECK(hipEventCreate(&start));
  CHECK(hipEventCreate(&produced));
  CHECK(hipEventRecord(start, producer));
  // A wait for an event that is over needs no barrier, so the producer is held until the wait is queued.
  CHECK(hipStreamAddCallback(producer, wait_for_release, nullptr, 0));
  vgpu_sleep<<<1, 64, 0, producer>>>(5000000);
  CHECK(hipEventRecord(produced, producer));
  CHECK(hipStreamWaitEvent(consumer, produced, 0));
  hipExtLaunchKernelGGL(second, 1, 64, 0, consumer, nullptr, nullptr, 0);
  released = true;
  CHECK(hipDeviceSynchronize());
  float milliseconds = 0;
  CHECK(hipEventElapsedTime(&milliseconds, start, produced));
  EXPECT(milliseconds >= 4.99f);
}

// A host function between two kernels, twice: behind a long kernel, and on an idle stream.
void callbacks(const Numbers&) {
  const hipStream_t stream = new_stream();
  const auto announce = [](hipStream_t, hipError_t, void*) { std::puts("called"); };
  for (const uint64_t duration : {20000000, 0}) {
    if (duration > 0) vgpu_sleep<<<1, 64, 0, stream>>>(duration);
    CHECK(hipStreamAddCallback(stream, announce, nullptr, 0));
    first<<<1, 64, 0, stream>>>();
    CHECK(hipDeviceSynchronize());
  }
}

// One launch in each of the other ways, with grids of 1 to 4 workgroups.
void launches(const Numbers&) {
  const hipStream_t stream = new_stream();
  hipExtLaunchKernelGGL(first, 1, 64, 0, stream, nullptr, nullptr, 0);
  CHECK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(second), 2, 64, nullptr, 0, stream));
  third<<<3, 64, 0, hipStreamPerThread>>>();
  CHECK(hipConfigureCall(4, 64, 0, stream));
  CHECK(hipLaunchByPtr(reinterpret_cast<void*>(first)));
  CHECK(hipDeviceSynchronize());
}

// Launches at a steady pace.
void steady(const Numbers& numbers) {
  for (int launch = 0; launch < numbers[0]; ++launch) {
    first<<<1, 64>>>();
    usleep(100);
  }
  CHECK(hipDeviceSynchronize());
}

// Many launches behind one long kernel.
void backlog(const Numbers& numbers) {
  vgpu_sleep<<<1, 64>>>(300000000);
  for (int launch = 0; launch < numbers[0]; ++launch) first<<<1, 64>>>();
  CHECK(hipDeviceSynchronize());
}

// Ranges that have ended before their kernels can begin.
void ranges(const Numbers&) {
  const auto push = reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"));
  const auto pop = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "roctxRangePop"));
  first<<<1, 64>>>();
  CHECK(hipStreamAddCallback(nullptr, wait_for_release, nullptr, 0));
  push("outer");
  second<<<1, 64>>>();
  push("inner");
  third<<<1, 64>>>();
  pop();
  pop();
  released = true;
  CHECK(hipDeviceSynchronize());
}

// Kernels with grids of 1 to 5 workgroups, of which tracing is on for the even ones.
void control(const Numbers&) {
  const auto call = [](const char* name) { reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, name))(); };
  first<<<1, 1>>>();
  call("roctracer_start");
  first<<<2, 1>>>();
  call("roctracer_stop");
  first<<<3, 1>>>();
  call("roctxProfilerResume");
  first<<<4, 1>>>();
  call("roctxProfilerPause");
  first<<<5, 1>>>();
  CHECK(hipDeviceSynchronize());
}

// Threads that only make cheap calls. Prints the peak resident memory in KiB.
void calls(const Numbers& numbers) {
  in_threads(numbers[0], [&](int) {
    int device;
    for (long call = 0; call < numbers[1]; ++call) CHECK(hipGetDevice(&device));
  });
  char line[256];
  FILE* status = std::fopen("/proc/self/status", "r");
  for (long kib; std::fgets(line, sizeof line, status) != nullptr;) {
    if (std::sscanf(line, "VmHWM: %ld", &kib) == 1) std::printf("%ld\n", kib);
  }
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)(const Numbers&)> scenarios = {
      {"threads", threads},     {"crowd", crowd},      {"copies", copies},   {"graph", graph},
      {"errors", errors},       {"events", events},    {"backlog", backlog}, {"calls", calls},
      {"steady", steady},       {"chain", chain},      {"ranges", ranges},   {"control", control},
      {"callbacks", callbacks}, {"launches", launches}};
  EXPECT(count > 1 && scenarios.count(words[1]) == 1);
  Numbers numbers;
  for (int index = 2; index < count; ++index) numbers.push_back(std::atol(words[index]));
  scenarios.at(words[1])(numbers);
}
