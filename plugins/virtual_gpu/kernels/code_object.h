// A code object as the loader left it in GPU memory: its ELF header, symbols and notes are still there.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace vgpu {

struct Gpu;

class CodeObject {
 public:
  struct Symbol {
    std::string_view name;
    uint64_t address;
  };

  // None for the HSA runtime's own kernels, which are bare machine code.
  static std::optional<CodeObject> around(const Gpu& gpu, uint64_t address);

  std::optional<Symbol> symbol_at(uint64_t address) const;
  std::optional<Symbol> symbol_named(std::string_view name) const;

  // Without the hidden arguments that the compiler appends.
  unsigned argument_count(std::string_view descriptor_name) const;

 private:
  CodeObject(const Gpu& gpu, uint64_t base) : gpu_(gpu), base_(base) {}

  const Elf64_Phdr* segment(uint32_t type) const;
  uint64_t dynamic_entry(int64_t tag) const;
  template <typename Predicate>
  std::optional<Symbol> find_symbol(Predicate is_wanted) const;

  const Gpu& gpu_;
  uint64_t base_;
};

}  // namespace vgpu
