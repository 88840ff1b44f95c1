// Reads what an argument points to. The app may pass any pointer: the runtime would answer with an error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tracer {

// Valid for as long as the function that made it has not returned.
class ReadableMemory {
 public:
  ReadableMemory();

  // Most pointers are to the frames of our callers, and need no question to the kernel.
  bool contains(uintptr_t address, size_t size) const {
    return (address >= callers_begin_ && address < callers_end_ - size) || is_mapped(address, size);
  }

  // Nothing if the text cannot be read to its end.
  std::optional<std::string_view> text_at(uintptr_t address) const;

 private:
  static bool is_mapped(uintptr_t address, size_t size);

  uintptr_t callers_begin_;
  uintptr_t callers_end_;
};

}  // namespace tracer
