// Which kernel a packet's kernel object is.
#pragma once

#include <string_view>

#include "queues/client.h"

namespace tracer {

void hook_kernel_loading();

// Null if no loaded executable has that kernel object.
const Kernel* find_kernel(uint64_t kernel_object, const Gpu& gpu);

const Kernel& unnamed_kernel();

inline bool is_internal_kernel(std::string_view name) { return name.rfind("__amd_rocclr_", 0) == 0; }

}  // namespace tracer
