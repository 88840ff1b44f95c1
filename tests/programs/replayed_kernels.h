// The types that replayed.hip shares with replayed_host.cpp, which does its kernels' work on the virtual GPU.
#pragma once

#include <cstdint>

struct Span {
  int length;
  const int* first;  // Interior.
  const int* end;    // Just past the allocation.
  int* sum;
};

struct [[gnu::packed]] Packed {
  char tag;
  int* out;
};

struct Node {
  Node* next;
  int* value;
};

// How the other builds of `saxpy` differ. The virtual GPU cannot see their code, so a global tells it.
enum Variant { kAsRecorded, kFaster, kOtherResult, kRoundsDifferently, kUnstable };
