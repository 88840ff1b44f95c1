// The C library calls through which ROCm talks to the kernel driver. Those on other files pass through.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "driver/device_file.h"
#include "driver/driver.h"
#include "driver/memory.h"
#include "interpose.h"

namespace vgpu {
namespace {

// It may be a sanitizer's, which must see a new mapping to forget who used that address before. Not looked up
// at the first call: dlsym allocates, and allocators map memory.
const auto next_mmap = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));

}  // namespace

INTERPOSE(void*, mmap, void* address, size_t bytes, int protection, int flags, int descriptor, off_t offset) {
  if ((flags & MAP_FIXED) && (flags & MAP_SHARED) && is_device(descriptor)) {
    return map_for_cpu(address, bytes, protection, offset);
  }
  if (next_mmap != nullptr) return next_mmap(address, bytes, protection, flags, descriptor, offset);
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, bytes, protection, flags, descriptor, offset));
}

INTERPOSE(int, ioctl, int descriptor, unsigned long request, void* arguments) {
  FIND_NEXT(ioctl);
  if (!is_driver_request(request) || !is_device(descriptor)) return next(descriptor, request, arguments);
  const int error = Driver::instance().handle(request, arguments);
  if (error) errno = error;
  return error ? -1 : 0;
}

ALIAS(mmap, mmap64);

}  // namespace vgpu
