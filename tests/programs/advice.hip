// One habit that `analyze` warns about per scenario, and the same work with the advice followed.
// Usage: advice SCENARIO faulty|mended
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

// The virtual GPU runs these for as many nanoseconds as their argument says.
__global__ void vgpu_sleep(uint64_t nanoseconds) {}
__global__ void ncclDevKernel_vgpu_sleep(uint64_t nanoseconds) {}

namespace {

constexpr uint64_t kMicrosecond = 1000;
constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
constexpr size_t kBufferBytes = 4 << 20;
constexpr int kSteps = 12;

struct Resources {
  hipStream_t first, second, third;
  char *device, *pinned;
  std::vector<char> pageable = std::vector<char>(kBufferBytes, 1);
};

void launch(uint64_t nanoseconds, hipStream_t stream) { vgpu_sleep<<<1, 64, 0, stream>>>(nanoseconds); }

void upload(Resources& r, const char* source, size_t bytes = kBufferBytes) {
  CHECK(hipMemcpyAsync(r.device, source, bytes, hipMemcpyHostToDevice, r.first));
}

void pageable_copy(Resources& r, bool mended) {
  for (int step = 0; step < kSteps; ++step) {
    upload(r, mended ? r.pinned : r.pageable.data());
    launch(200 * kMicrosecond, r.first);
  }
}

void blocking_copy(Resources& r, bool mended) {
  for (int step = 0; step < kSteps; ++step) {
    if (mended) {
      upload(r, r.pinned);
    } else {
      CHECK(hipMemcpy(r.device, r.pinned, kBufferBytes, hipMemcpyHostToDevice));
    }
    launch(200 * kMicrosecond, r.first);
  }
}

// Newer runtimes do not wait for a memset of device memory, so this clears pinned memory.
void blocking_memset(Resources& r, bool mended) {
  for (int step = 0; step < kSteps; ++step) {
    CHECK(mended ? hipMemsetAsync(r.pinned, 0, kBufferBytes, r.first) : hipMemset(r.pinned, 0, kBufferBytes));
    launch(200 * kMicrosecond, r.first);
  }
}

void tiny_copies(Resources& r, bool mended) {
  constexpr size_t kPieces = 500, kPieceBytes = 256;
  for (size_t piece = 0; piece < (mended ? 1 : kPieces); ++piece) {
    upload(r, r.pinned, mended ? kPieces * kPieceBytes : kPieceBytes);
  }
  launch(200 * kMicrosecond, r.first);
}

void needless_sync(Resources& r, bool mended) {
  for (int step = 0; step < 300; ++step) {
    launch(50 * kMicrosecond, r.first);
    if (!mended) CHECK(hipDeviceSynchronize());
  }
}

void launch_many(hipStream_t stream) {
  for (int kernel = 0; kernel < 200; ++kernel) launch(100, stream);
}

void launch_bound(Resources& r, bool mended) {
  if (!mended) {
    for (int step = 0; step < kSteps; ++step) launch_many(r.first);
    return;
  }
  hipGraph_t graph;
  hipGraphExec_t ready;
  CHECK(hipStreamBeginCapture(r.first, hipStreamCaptureModeGlobal));
  launch_many(r.first);
  CHECK(hipStreamEndCapture(r.first, &graph));
  CHECK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  for (int step = 0; step < kSteps; ++step) CHECK(hipGraphLaunch(ready, r.first));
}

void allocation_in_loop(Resources& r, bool mended) {
  for (int step = 0; step < 100; ++step) {
    void* scratch = nullptr;
    if (!mended) CHECK(hipMalloc(&scratch, 16 * kBufferBytes));
    launch(100 * kMicrosecond, r.first);
    if (!mended) CHECK(hipFree(scratch));
  }
}

void default_stream(Resources& r, bool mended) {
  for (int step = 0; step < kSteps; ++step) {
    launch(10 * kMillisecond, r.first);
    launch(kMillisecond, mended ? r.third : nullptr);
    launch(10 * kMillisecond, r.second);
  }
}

void pinning(Resources& r, bool mended) {
  char* buffer = r.pageable.data();
  for (int step = 0; step < 4 * kSteps; ++step) {
    if (!mended || step == 0) CHECK(hipHostRegister(buffer, kBufferBytes, hipHostRegisterDefault));
    upload(r, buffer, kBufferBytes / 16);
    launch(50 * kMicrosecond, r.first);
    CHECK(hipStreamSynchronize(r.first));
    if (!mended) CHECK(hipHostUnregister(buffer));
  }
}

// Mended, the host launches the next kernel first, and does its own work while the GPU runs.
void host_late(Resources& r, bool mended) {
  launch(400 * kMillisecond, r.first);
  if (mended) launch(kMillisecond, r.first);
  if (!mended) CHECK(hipStreamSynchronize(r.first));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  if (!mended) launch(kMillisecond, r.first);
}

// No habit: the GPU is busy throughout, but tracing is paused in the middle.
void paused(Resources& r, bool) {
  const auto call = [](const char* name) { reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, name))(); };
  launch(kMillisecond, r.first);
  call("roctracer_stop");
  launch(50 * kMillisecond, r.first);
  CHECK(hipStreamSynchronize(r.first));
  call("roctracer_start");
  launch(kMillisecond, r.first);
}

// Needs two GPUs. Mended, the kernel that does not need the other GPU's result does not wait for it.
void work_waiting(Resources& r, bool mended) {
  hipStream_t other;
  hipEvent_t done;
  launch(kMillisecond, r.first);
  CHECK(hipSetDevice(1));
  CHECK(hipStreamCreate(&other));
  CHECK(hipEventCreate(&done));
  launch(kMillisecond, other);
  CHECK(hipSetDevice(0));
  launch(kMillisecond, r.first);
  CHECK(hipSetDevice(1));
  launch(400 * kMillisecond, other);
  CHECK(hipEventRecord(done, other));
  CHECK(hipSetDevice(0));
  if (!mended) CHECK(hipStreamWaitEvent(r.first, done, 0));
  launch(kMillisecond, r.first);
  CHECK(hipStreamSynchronize(other));
}

// Mended, the collective runs beside a kernel that does not need it.
void exposed_collective(Resources& r, bool mended) {
  launch(400 * kMillisecond, r.first);
  ncclDevKernel_vgpu_sleep<<<1, 64, 0, mended ? r.second : r.first>>>(50 * kMillisecond);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Resources&, bool)> scenarios = {
      {"pageable-async-copy", pageable_copy},
      {"blocking-copy", blocking_copy},
      {"blocking-memset", blocking_memset},
      {"tiny-copies", tiny_copies},
      {"needless-sync", needless_sync},
      {"launch-bound", launch_bound},
      {"allocation-in-loop", allocation_in_loop},
      {"default-stream", default_stream},
      {"pinning", pinning},
      {"gap-host-late", host_late},
      {"gap-queued", work_waiting},
      {"exposed-collectives", exposed_collective},
      {"paused", paused},
  };
  if (argc != 3 || !scenarios.count(argv[1])) {
    std::fprintf(stderr, "usage: advice SCENARIO faulty|mended\n");
    return 2;
  }
  Resources r;
  for (hipStream_t* stream : {&r.first, &r.second, &r.third}) CHECK(hipStreamCreate(stream));
  CHECK(hipMalloc(&r.device, kBufferBytes));
  CHECK(hipHostMalloc(&r.pinned, kBufferBytes));
  scenarios.at(argv[1])(r, std::string(argv[2]) == "mended");
  CHECK(hipDeviceSynchronize());
  CHECK(hipHostFree(r.pinned));
  CHECK(hipFree(r.device));
}
