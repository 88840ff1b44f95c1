#include "driver/device_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

namespace vgpu {
namespace {

// The file itself is marked, by a time that no other has. So there is no table of descriptors for dup,
// close or vfork to put out of date.
constexpr timespec kMark = {0x76677075, 0x90a};

}  // namespace

bool is_device_path(const char* path) {
  constexpr char kRenderNode[] = "/dev/dri/renderD";
  if (!path) return false;
  return std::strcmp(path, "/dev/kfd") == 0 || std::strncmp(path, kRenderNode, sizeof kRenderNode - 1) == 0;
}

int open_device() {
  const int descriptor = memfd_create("virtual-gpu", MFD_CLOEXEC);
  const timespec times[] = {kMark, kMark};
  if (descriptor >= 0) futimens(descriptor, times);
  return descriptor;
}

bool is_device(int descriptor) {
  const int saved_errno = errno;
  struct stat status;
  const bool exists = fstat(descriptor, &status) == 0;
  errno = saved_errno;
  return exists && status.st_mtim.tv_sec == kMark.tv_sec && status.st_mtim.tv_nsec == kMark.tv_nsec;
}

}  // namespace vgpu
