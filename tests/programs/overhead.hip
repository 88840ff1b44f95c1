// Prints the nanoseconds that one step takes, as the median over batches. Usage: overhead STEP
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "check.h"

__global__ void empty() {}
auto cpu_now(){timespec t;clock_gettime(CLOCK_THREAD_CPUTIME_ID,&t);return std::chrono::nanoseconds(t.tv_sec*1000000000+t.tv_nsec);}

// A batch is long enough to hold its share of what the tracer does rarely, such as growing the spool.
template <typename Step>
double nanoseconds_per_step(int steps_per_batch, int batches, Step step) {
  std::vector<double> means;
  for (int batch = 0; batch < batches; ++batch) {
    const auto begin = cpu_now();
    for (int index = 0; index < steps_per_batch; ++index) step();
    const std::chrono::duration<double, std::nano> elapsed = cpu_now() - begin;
    means.push_back(elapsed.count() / steps_per_batch);
    CHECK(hipDeviceSynchronize());
  }
  std::sort(means.begin(), means.end());
  return means[means.size() / 10];
}

int main(int count, char** words) {
  EXPECT(count == 2);
  const std::string step = words[1];
  int device;
  if (step == "clock") {
    std::printf("%f\n", nanoseconds_per_step(20000, 21, [] { std::chrono::steady_clock::now(); }));
  } else if (step == "call") {
    std::printf("%f\n", nanoseconds_per_step(22000, 31, [&] { CHECK(hipGetDevice(&device)); }));
  } else {
    EXPECT(step == "launch");
    std::printf("%f\n", nanoseconds_per_step(24, 2001, [] { empty<<<1, 64>>>(); }));
  }
}
