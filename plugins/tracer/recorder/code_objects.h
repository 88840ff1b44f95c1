// The code objects that the app has loaded. They are copied then, since the app may free its own copy.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "hsa/abi.h"

namespace tracer::recorder {

struct CodeObject {
  hsa::Executable executable;
  uint64_t load_address;
  uint64_t load_bytes;
  std::string file;

  bool holds(uint64_t address, uint64_t bytes) const {
    return address >= load_address && address + bytes <= load_address + load_bytes;
  }
};

void hook_code_objects();

// Null if the kernel was not loaded from an ELF file.
std::shared_ptr<const CodeObject> find_code_object(uint64_t kernel_object);

}  // namespace tracer::recorder
