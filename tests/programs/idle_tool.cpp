// Asks HIP (from 5.3.1) for its records of GPU work and drops them: the least that a profiler can cost.
#include <dlfcn.h>

#include <cstdint>

namespace {

constexpr uint32_t kOperationsDomain = 2;

int on_report(uint32_t domain, uint32_t, void*) { return domain == kOperationsDomain ? 0 : -1; }

}  // namespace

extern "C" bool OnLoad(void*, uint64_t, uint64_t, const char* const*) {
  using Register = void (*)(decltype(on_report)*);
  const auto register_callback = reinterpret_cast<Register>(dlsym(RTLD_DEFAULT, "hipRegisterTracerCallback"));
  if (register_callback != nullptr) register_callback(on_report);
  return register_callback != nullptr;
}
