// The kernels with which the runtimes themselves copy and fill memory.
#pragma once

#include <string_view>

#include "engine/aql_abi.h"
#include "engine/gpu.h"

namespace vgpu {

constexpr std::string_view kHipBlitPrefix = "__amd_rocclr_";

void run_hsa_blit(const Gpu& gpu, const aql::Dispatch& dispatch);

// False while the kernel waits for a value in memory.
bool run_hip_blit(const Gpu& gpu, const Kernel& kernel, const aql::Dispatch& dispatch);

}  // namespace vgpu
