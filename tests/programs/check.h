// Ends a test program, with the place and the cause, when a call or an expectation fails.
#pragma once

#include <cstdio>
#include <cstdlib>

#define EXPECT(condition)                                                          \
  do {                                                                             \
    if (!(condition)) {                                                            \
      std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                                \
    }                                                                              \
  } while (false)

// For HIP and HSA calls, which return 0 on success.
#define CHECK(call)                                                                          \
  do {                                                                                       \
    if (const int status_ = (call)) {                                                        \
      std::fprintf(stderr, "%s:%d: error %d from %s\n", __FILE__, __LINE__, status_, #call); \
      std::exit(1);                                                                          \
    }                                                                                        \
  } while (false)
