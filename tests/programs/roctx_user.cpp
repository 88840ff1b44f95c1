// Makes marks and ranges. Built with LINKED it calls ROCTx directly; else it opens the library that is named.
#include <dlfcn.h>

#include <cstdint>
#include <thread>

#include "check.h"

extern "C" {
void roctxMarkA(const char*);
int roctxRangePushA(const char*);
int roctxRangePop();
uint64_t roctxRangeStartA(const char*);
void roctxRangeStop(uint64_t);
}

#ifdef LINKED
#define ROCTX(name) name
#else
#define ROCTX(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen(words[1], RTLD_NOW), #name))
#endif

int main(int, char** words) {
  EXPECT(ROCTX(roctxRangePushA)("outer") == 0);
  EXPECT(ROCTX(roctxRangePushA)("a \"quoted\"; back\\slash\nand \xff") == 1);
  ROCTX(roctxMarkA)("mark");
  EXPECT(ROCTX(roctxRangePop)() == 1);
  const uint64_t range = ROCTX(roctxRangeStartA)("across threads");
  EXPECT(ROCTX(roctxRangePop)() == 0);
  std::thread([&] { ROCTX(roctxRangeStop)(range); }).join();
}
