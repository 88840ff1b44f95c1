// Calls dl_iterate_phdr's callbacks after the loader's lock is released. No library may be closed meanwhile.
//
// GCC 16's ThreadSanitizer takes that lock while it stops all threads for a report, even a suppressed one.
// So it deadlocks with a callback of the HSA runtime's that calls strcmp, with no profiler too.
#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstdlib>

namespace {

constexpr size_t kMostLibraries = 256;

struct Libraries {
  dl_phdr_info each[kMostLibraries];
  size_t count;
};

int note(dl_phdr_info* library, size_t, void* data) {
  Libraries& libraries = *static_cast<Libraries*>(data);
  if (libraries.count == kMostLibraries) abort();
  libraries.each[libraries.count++] = *library;
  return 0;
}

}  // namespace

extern "C" int dl_iterate_phdr(int (*callback)(dl_phdr_info*, size_t, void*), void* data) {
  static decltype(&dl_iterate_phdr) next;
  if (next == nullptr) next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, "dl_iterate_phdr"));
  Libraries libraries;
  libraries.count = 0;
  next(note, &libraries);
  int result = 0;
  for (size_t index = 0; index < libraries.count && result == 0; ++index)
    result = callback(&libraries.each[index], sizeof(dl_phdr_info), data);
  return result;
}
