#include "api/memory.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace tracer {
namespace {

constexpr uintptr_t kPageSize = 4096;

// The kernel reads the signal set before it looks at `how`, so an invalid `how` tests the address and does
// nothing.
bool ask_kernel(uintptr_t page) {
  const int app_errno = errno;
  constexpr int kInvalidHow = -1;
  syscall(SYS_rt_sigprocmask, kInvalidHow, page, nullptr, sizeof(uint64_t));
  const bool readable = errno != EFAULT;
  errno = app_errno;
  return readable;
}

// Most pointers are to the caller's stack, a little above this frame. Only those pages are remembered: any
// other may be unmapped before the next call.
bool page_is_readable(uintptr_t page) {
  constexpr uintptr_t kNearPages = 16;
  thread_local uintptr_t stack_pages[kNearPages];
  if (page == 0) return false;
  uintptr_t& remembered = stack_pages[page / kPageSize % kNearPages];
  if (remembered == page) return true;
  if (!ask_kernel(page)) return false;
  const uintptr_t frame_page = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) & ~(kPageSize - 1);
  if (page - frame_page < kNearPages * kPageSize) remembered = page;
  return true;
}

}  // namespace

bool is_readable(uintptr_t address, size_t size) {
  const uintptr_t first = address & ~(kPageSize - 1);
  const uintptr_t last = (address + size - 1) & ~(kPageSize - 1);
  return page_is_readable(first) && (last == first || page_is_readable(last));
}

std::optional<std::string_view> readable_text(uintptr_t address) {
  const auto* text = reinterpret_cast<const char*>(address);
  for (size_t length = 0; is_readable(address + length, 1);) {
    const size_t rest_of_page = kPageSize - (address + length) % kPageSize;
    const size_t found = strnlen(text + length, rest_of_page);
    length += found;
    if (found < rest_of_page) return std::string_view(text, length);
  }
  return std::nullopt;
}

}  // namespace tracer
