// Launches and synchronises N times, and prints the median and the mean of that in ns. Usage: round_trips N
#include <hip/hip_runtime.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "check.h"

__global__ void empty() {}

// A real GPU does not take turns with the app on one core, so the virtual one gets its own.
void give_the_gpu_a_core() {
  cpu_set_t for_app, for_gpu;
  sched_getaffinity(0, sizeof for_app, &for_app);
  if (CPU_COUNT(&for_app) < 2) return;
  const int core = sched_getcpu();
  CPU_ZERO(&for_gpu);
  CPU_SET(core, &for_gpu);
  CPU_CLR(core, &for_app);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    if (name == "virtual-gpu")
      sched_setaffinity(std::stoi(thread.path().filename()), sizeof for_gpu, &for_gpu);
  }
  sched_setaffinity(0, sizeof for_app, &for_app);
}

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
