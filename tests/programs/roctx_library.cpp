// Stands in for AMD's libroctx64 as it is without a profiler: its functions do nothing.
#include <cstdint>

extern "C" {
void roctxMarkA(const char*) {}
int roctxRangePushA(const char*) { return 0; }
int roctxRangePop() { return 0; }
uint64_t roctxRangeStartA(const char*) { return 0; }
void roctxRangeStop(uint64_t) {}
}
