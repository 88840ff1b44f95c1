// The files in /sys through which the driver describes the machine. Node 0 is the CPU, the rest are GPUs.
#pragma once

#include <optional>
#include <string>

namespace vgpu {

unsigned node_count();
bool is_topology_path(const char* path);
bool is_nodes_folder(const char* path);
std::optional<std::string> topology_file(const std::string& path);

}  // namespace vgpu
