// Another profiler that takes HIP's callbacks between two launches, as torch.profiler does.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include "check.h"

__global__ void step() {}

template <typename... Arguments>
bool call_if_present(const char* name, Arguments... arguments) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function != nullptr) reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
  return function != nullptr;
}

void take_callbacks() {
  if (call_if_present("hipRegisterTracerCallback", +[] { return -1; })) return;
  for (uint32_t id = 1; id <= 333; ++id) {
    EXPECT(call_if_present("hipRegisterActivityCallback", id, +[]() -> void* { return nullptr; }, nullptr));
  }
}

int main() {
  step<<<1, 64>>>();
  CHECK(hipDeviceSynchronize());
  take_callbacks();
  step<<<2, 64>>>();
  CHECK(hipDeviceSynchronize());
}
