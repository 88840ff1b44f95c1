// Prints the release, the last function id and the size of the callback block that HIP's headers give.
#include <hip/hip_runtime_api.h>
#if __has_include(<hip/hip_deprecated.h>)
#include <hip/hip_deprecated.h>
#endif
#if __has_include(<hip/amd_detail/amd_hip_gl_interop.h>)
#include <hip/amd_detail/amd_hip_gl_interop.h>
#endif
#include <hip/amd_detail/hip_prof_str.h>

#include <cstddef>
#include <cstdio>

#include "tracer/hip/calls.h"

static_assert(offsetof(tracer::hip::CallBlock, correlation_id) == offsetof(hip_api_data_t, correlation_id));
static_assert(offsetof(tracer::hip::CallBlock, arguments) == offsetof(hip_api_data_t, args));

int main() {
  std::printf("%d.%d %d %zu\n", HIP_VERSION_MAJOR, HIP_VERSION_MINOR, HIP_API_ID_LAST,
              sizeof(hip_api_data_t));
}
