// Prints the nanoseconds that one step takes, in the least disturbed of several samples. Usage: overhead STEP
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "check.h"
#include "cores.h"

__global__ void empty() {}

// A sample is long enough to hold its share of what is done rarely, such as growing the spool. Each of its
// batches is followed by a synchronise, which is not timed.
template <typename Step>
void print_time_per_step(int steps_per_batch, int batches_per_sample, Step step) {
  step();
  CHECK(hipDeviceSynchronize());
  give_the_gpu_a_core();
  std::vector<double> samples(21);
  for (double& sample : samples) {
    std::chrono::duration<double, std::nano> elapsed{};
    for (int batch = 0; batch < batches_per_sample; ++batch) {
      const auto begin = std::chrono::steady_clock::now();
      for (int index = 0; index < steps_per_batch; ++index) step();
      elapsed += std::chrono::steady_clock::now() - begin;
      CHECK(hipDeviceSynchronize());
    }
    sample = elapsed.count() / (steps_per_batch * batches_per_sample);
  }
  std::printf("%f\n", *std::min_element(samples.begin(), samples.end()));
}

int main(int count, char** words) {
  EXPECT(count == 2);
  const std::string step = words[1];
  const auto launch = [] { empty<<<1, 64>>>(); };
  int device;
  if (step == "call") {
    print_time_per_step(22000, 1, [&] { CHECK(hipGetDevice(&device)); });
  } else if (step == "burst") {
    print_time_per_step(25, 60, launch);
  } else {
    EXPECT(step == "loop");
    print_time_per_step(1500, 1, launch);
  }
}
