// An HSA tool that prints, at exit, the most signals that were alive at once. Load it before the tracer.
#define AMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>

#include <algorithm>
#include <cstdio>
#include <mutex>

namespace {

std::mutex mutex;
long alive, most;

template <long kChange, typename... Arguments>
void count_calls(hsa_status_t (*&entry)(Arguments...)) {
  static auto* const next = entry;
  entry = [](Arguments... arguments) {
    const std::lock_guard lock(mutex);
    most = std::max(most, alive += kChange);
    return next(arguments...);
  };
}

__attribute__((destructor)) void report() {
  if (most > 0) std::printf("signals %ld\n", most);
}

}  // namespace

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
  count_calls<+1>(table->core_->hsa_signal_create_fn);
  count_calls<+1>(table->amd_ext_->hsa_amd_signal_create_fn);
  count_calls<-1>(table->core_->hsa_signal_destroy_fn);
  return true;
}
