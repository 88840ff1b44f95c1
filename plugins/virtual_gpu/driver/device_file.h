// The descriptors that stand for /dev/kfd and the render nodes.
#pragma once

namespace vgpu {

bool is_device_path(const char* path);
int open_device();
bool is_device(int descriptor);

}  // namespace vgpu
