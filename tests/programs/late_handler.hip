// Exits while the thread on which HIP sees to finished work is slow, as on a busy host.
//
// late_handler waits|leaves|thread|atexit: how its last kernels are launched and awaited.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>

#include "check.h"

__global__ void step() {}

thread_local bool is_slow;

extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  static int (*next)(pthread_mutex_t*);
  if (next == nullptr) next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, "pthread_mutex_unlock"));
  const int result = next(mutex);
  if (is_slow) usleep(500);
  return result;
}

void slow_down_the_runtimes_thread() {
  static std::atomic<bool> is_done{false};
  const auto slow_down = [](hsa_signal_value_t, void*) {
    is_slow = is_done = true;
    return false;
  };
  hsa_signal_t signal;
  EXPECT(hsa_signal_create(0, 0, nullptr, &signal) == HSA_STATUS_SUCCESS);
  EXPECT(hsa_amd_signal_async_handler(signal, HSA_SIGNAL_CONDITION_EQ, 0, slow_down, nullptr) == 0);
  while (!is_done) usleep(100);
}

// Enough for HIP to leave them to that thread. <<<>>> would use thread storage, which exit destroys first.
void launch() {
  for (int count = 0; count < 50; ++count)
    CHECK(hipLaunchKernel(reinterpret_cast<void*>(step), 1, 1, nullptr, 0, nullptr));
}

void launch_and_wait() {
  launch();
  CHECK(hipDeviceSynchronize());
}

void start() {
  launch_and_wait();
  slow_down_the_runtimes_thread();
}

int main(int count, char** words) {
  EXPECT(count == 2);
  const std::string ending = words[1];
  // Before HIP starts, so it runs after the exit handlers of all that HIP loads.
  if (ending == "atexit") atexit(launch_and_wait);
  if (ending == "thread") {
    std::thread([] { start(), launch_and_wait(); }).join();
    return 0;
  }
  start();
  if (ending == "waits") launch_and_wait();
  if (ending == "leaves") launch();
}
