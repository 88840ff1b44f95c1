// A wait for the device holds every stream, and so frees one that another thread destroys meanwhile.
// Here that is before HIP has seen to the stream's work.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <thread>

#include "check.h"

__global__ void vgpu_sleep(uint64_t) {}

int main() {
  hipStream_t short_lived, busy;
  hipGraph_t graph;
  hipGraphExec_t executable;
  hipEvent_t start, stop;
  CHECK(hipEventCreate(&start));
  CHECK(hipEventCreate(&stop));
  CHECK(hipStreamCreateWithFlags(&short_lived, hipStreamNonBlocking));
  CHECK(hipStreamBeginCapture(short_lived, hipStreamCaptureModeGlobal));
  vgpu_sleep<<<1, 1, 0, short_lived>>>(60000000);
  CHECK(hipStreamEndCapture(short_lived, &graph));
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK(hipGraphLaunch(executable, short_lived));
  hipExtLaunchKernelGGL(vgpu_sleep, 1, 1, 0, short_lived, start, stop, 0, uint64_t{1000});

  std::thread waiter([] { CHECK(hipDeviceSynchronize()); });
  usleep(10000);
  // HIP sees to finished work on the thread that also runs host functions.
  CHECK(hipStreamCreateWithFlags(&busy, hipStreamNonBlocking));
  CHECK(hipStreamAddCallback(busy, [](hipStream_t, hipError_t, void*) { usleep(100000); }, nullptr, 0));
  CHECK(hipStreamDestroy(short_lived));
  waiter.join();
  CHECK(hipStreamSynchronize(busy));
  usleep(10000);
}
