#pragma once

#include <sched.h>

#include <filesystem>
#include <fstream>
#include <string>

// A real GPU does not take turns with the app on one core, so the virtual one gets its own.
inline void give_the_gpu_a_core() {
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
