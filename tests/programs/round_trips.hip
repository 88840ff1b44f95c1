// Launches and synchronises N times, and prints the median and the mean of that in ns. Usage: round_trips N
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <vector>

#include "check.h"
#include "cores.h"

__global__ void empty() {}

double round_trip_ns(hipStream_t stream) {
  const auto begin = std::chrono::steady_clock::now();
  empty<<<1, 64, 0, stream>>>();
  CHECK(hipStreamSynchronize(stream));
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin).count();
}

int main(int count, char** words) {
  EXPECT(count == 2);
  // HIP 6 sleeps while it waits for the default stream, which would hide what counting adds.
  hipStream_t stream;
  CHECK(hipStreamCreate(&stream));
  round_trip_ns(stream);  // Loads the code.
  give_the_gpu_a_core();

  std::vector<double> times(std::atoi(words[1]));
  for (double& time : times) time = round_trip_ns(stream);
  std::sort(times.begin(), times.end());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / times.size();
  std::printf("%f %f\n", times[times.size() / 2], mean);
}
