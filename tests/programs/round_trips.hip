// Launches and synchronises N times, and prints the median and the mean of that in ns. Usage: round_trips N
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <vector>

#include "check.h"

__global__ void empty() {}

double round_trip_ns() {
  const auto begin = std::chrono::steady_clock::now();
  empty<<<1, 64>>>();
  CHECK(hipStreamSynchronize(nullptr));
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin).count();
}

int main(int count, char** words) {
  EXPECT(count == 2);
  round_trip_ns();  // Loads the code.
  std::vector<double> times(std::atoi(words[1]));
  std::generate(times.begin(), times.end(), round_trip_ns);
  std::sort(times.begin(), times.end());
  std::printf("%f %f\n", times[times.size() / 2],
              std::accumulate(times.begin(), times.end(), 0.0) / times.size());
}
