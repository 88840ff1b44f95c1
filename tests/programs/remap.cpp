// Two threads map and fill the same address in turn. Only the mapping orders them for a race detector.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <thread>

volatile size_t bytes = 200;  // Too few for unmapping to make the detector forget them.

void* map_and_fill(void* wish) {
  void* memory = mmap(wish, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(memory, 1, bytes);
  return memory;
}

int main() {
  std::atomic<void*> first{nullptr};
  std::thread other([&] {
    void* memory = map_and_fill(nullptr);
    munmap(memory, bytes);
    first = memory;
  });
  while (first == nullptr) usleep(1000);
  const bool is_the_same = map_and_fill(first) == first;
  other.join();
  return is_the_same ? 0 : 1;
}
