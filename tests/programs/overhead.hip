// Prints the nanoseconds that one step takes, as the median over batches. Usage: overhead STEP
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "check.h"

__global__ void empty() {}

template <typename Step>
void print_time_per_step(int steps_per_batch, int batches, Step step) {
  std::vector<double> means;
  for (int batch = 0; batch < batches; ++batch) {
    const auto begin = std::chrono::steady_clock::now();
    for (int index = 0; index < steps_per_batch; ++index) step();
    const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - begin;
    means.push_back(elapsed.count() / steps_per_batch);
    CHECK(hipDeviceSynchronize());
  }
  std::sort(means.begin(), means.end());
  std::printf("%f\n", means[means.size() / 2]);
}

int main(int count, char** words) {
  EXPECT(count == 2);
  const std::string step = words[1];
  const auto launch = [] { empty<<<1, 64>>>(); };
  int device;
  // The long batches hold their share of what is done rarely, such as growing the spool.
  if (step == "call") {
    print_time_per_step(22000, 41, [&] { CHECK(hipGetDevice(&device)); });
  } else if (step == "burst") {
    print_time_per_step(24, 2001, launch);
  } else {
    EXPECT(step == "loop");
    print_time_per_step(2000, 21, launch);
  }
}
