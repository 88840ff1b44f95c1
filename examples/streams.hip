// A pipeline on four streams: each takes a slice of a signal up to the GPU, smooths and sharpens it, and
// brings it back, while the others do the same. Then the default stream adds up the result alone.
//
//   hipcc -O2 examples/streams.hip -o streams -ldl
//   rocprof-py --concurrent ./streams
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                      \
  do {                                                                                   \
    const hipError_t error = (call);                                                     \
    if (error != hipSuccess) {                                                           \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, hipGetErrorString(error)); \
      std::exit(1);                                                                      \
    }                                                                                    \
  } while (false)

constexpr int kStreams = 4;
constexpr int kRounds = 3;
constexpr int kSlice = 1 << 19;
constexpr int kBlock = 256;

// The virtual GPU runs no kernel code: a kernel whose first argument has this type lasts that many
// nanoseconds. A real GPU ignores it.
struct vgpu_sleep {
  int64_t ns;
};

__global__ void smooth(vgpu_sleep, const float* in, float* out, int radius) {
  const int centre = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int offset = -radius; offset <= radius; ++offset) sum += in[(centre + offset + kSlice) % kSlice];
  out[centre] = sum / (2 * radius + 1);
}

__global__ void sharpen(vgpu_sleep, float* signal, const float* smoothed) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  signal[index] += 0.5f * (signal[index] - smoothed[index]);
}

__global__ void add_up(vgpu_sleep, const float* signal, int count, float* total) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    sum += signal[i];
  atomicAdd(total, sum);
}

// A ROCTx range. The functions are looked up, so that the example builds where ROCTx is not installed.
struct Range {
  explicit Range(const char* name) {
    if (void* push = dlsym(RTLD_DEFAULT, "roctxRangePushA"))
      reinterpret_cast<int (*)(const char*)>(push)(name);
  }
  ~Range() {
    if (void* pop = dlsym(RTLD_DEFAULT, "roctxRangePop")) reinterpret_cast<int (*)()>(pop)();
  }
};

struct Buffers {
  float* host;
  float* signal;
  float* smoothed;
  float* total;
};

void filter_slice(const Buffers& buffers, int slice, hipStream_t stream) {
  constexpr size_t kBytes = kSlice * sizeof(float);
  float* host = buffers.host + slice * kSlice;
  float* signal = buffers.signal + slice * kSlice;
  float* smoothed = buffers.smoothed + slice * kSlice;
  const int radius = 512 + 128 * slice;
  CHECK(hipMemcpyAsync(signal, host, kBytes, hipMemcpyHostToDevice, stream));
  smooth<<<kSlice / kBlock, kBlock, 0, stream>>>({radius * 12000}, signal, smoothed, radius);
  sharpen<<<kSlice / kBlock, kBlock, 0, stream>>>({3000000}, signal, smoothed);
  CHECK(hipMemcpyAsync(host, signal, kBytes, hipMemcpyDeviceToHost, stream));
}

float sum_of_signal(const Buffers& buffers) {
  float total = 0;
  CHECK(hipMemset(buffers.total, 0, sizeof total));
  add_up<<<64, kBlock>>>({4000000}, buffers.signal, kStreams * kSlice, buffers.total);
  CHECK(hipMemcpy(&total, buffers.total, sizeof total, hipMemcpyDeviceToHost));
  return total;
}

float run_pipeline(const Buffers& buffers, const hipStream_t* streams) {
  const Range pipeline("pipeline");
  for (int round = 0; round < kRounds; ++round) {
    const Range filter("filter");
    for (int slice = 0; slice < kStreams; ++slice) filter_slice(buffers, slice, streams[slice]);
    CHECK(hipDeviceSynchronize());
  }
  const Range sum("sum");
  return sum_of_signal(buffers);
}

int main() {
  constexpr int kCount = kStreams * kSlice;
  Buffers buffers;
  hipStream_t streams[kStreams];
  CHECK(hipHostMalloc(&buffers.host, kCount * sizeof(float)));
  CHECK(hipMalloc(&buffers.signal, kCount * sizeof(float)));
  CHECK(hipMalloc(&buffers.smoothed, kCount * sizeof(float)));
  CHECK(hipMalloc(&buffers.total, sizeof(float)));
  for (hipStream_t& stream : streams) CHECK(hipStreamCreate(&stream));
  for (int i = 0; i < kCount; ++i) buffers.host[i] = i % 2;

  std::printf("mean of %d filtered samples: %.3f\n", kCount, run_pipeline(buffers, streams) / kCount);

  for (hipStream_t stream : streams) CHECK(hipStreamDestroy(stream));
  for (float* memory : {buffers.signal, buffers.smoothed, buffers.total}) CHECK(hipFree(memory));
  CHECK(hipHostFree(buffers.host));
}
