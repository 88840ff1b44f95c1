#include <cxxabi.h>

#include <cstdlib>

#include "columns.h"

// Null if `symbol` is not a C++ symbol. The caller hands the result to free_demangled.
ROCPROF_PY_EXPORT char* demangle(const char* symbol) {
  return abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
}

ROCPROF_PY_EXPORT void free_demangled(char* name) { std::free(name); }
