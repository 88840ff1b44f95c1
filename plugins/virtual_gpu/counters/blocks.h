// The counter blocks of a gfx90a and their registers, for the virtual GPU and its aqlprofile alike.
#pragma once

#include <cstdint>

#include "hardware.h"

namespace vgpu {

// As numbered by aqlprofile.
enum BlockId : uint32_t {
  kCpc = 0,
  kCpf = 1,
  kGrbm = 3,
  kSpi = 5,
  kSq = 6,
  kTa = 10,
  kTca = 11,
  kTcc = 12,
  kTcp = 13,
  kTd = 14,
};

constexpr unsigned kMaxSlots = 8;
constexpr unsigned kMaxUnits = kShaderEngines * 16;

struct Block {
  const char* name;
  BlockId id;
  unsigned engines;    // a block exists once, or once in each shader engine
  unsigned instances;  // in each of those places
  unsigned slots;      // events that one instance can count at a time
  uint32_t event_mask;
  uint16_t select_registers[kMaxSlots];
  uint16_t value_registers[kMaxSlots];  // the low word

  unsigned units() const { return engines * instances; }
  constexpr uint32_t high_word_register(unsigned slot) const {
    return value_registers[slot] + (id == kSpi ? -1 : 1);
  }
};

// clang-format off
inline constexpr Block kBlocks[] = {
    {"CPC",  kCpc,  1,              1,  2, 0x3ff, {0xd809, 0xd803}, {0xd006, 0xd004}},
    {"CPF",  kCpf,  1,              1,  2, 0x3ff, {0xd807, 0xd805}, {0xd00a, 0xd008}},
    {"GRBM", kGrbm, 1,              1,  2, 0x3f,  {0xd840, 0xd841}, {0xd040, 0xd043}},
    {"SPI",  kSpi,  kShaderEngines, 1,  6, 0x3ff, {0xd980, 0xd981, 0xd982, 0xd983, 0xd988, 0xd989},
                                                  {0xd181, 0xd183, 0xd185, 0xd187, 0xd189, 0xd18b}},
    {"SQ",   kSq,   kShaderEngines, 1,  8, 0x1ff, {0xd9c0, 0xd9c1, 0xd9c2, 0xd9c3, 0xd9c4, 0xd9c5, 0xd9c6, 0xd9c7},
                                                  {0xd1c0, 0xd1c2, 0xd1c4, 0xd1c6, 0xd1c8, 0xd1ca, 0xd1cc, 0xd1ce}},
    {"TA",   kTa,   kShaderEngines, 16, 2, 0xff,  {0xdac0, 0xdac2}, {0xd2c0, 0xd2c2}},
    {"TCA",  kTca,  1,              32, 4, 0x3ff, {0xdb90, 0xdb92, 0xdb94, 0xdb95}, {0xd390, 0xd392, 0xd394, 0xd396}},
    {"TCC",  kTcc,  1,              32, 4, 0x3ff, {0xdb80, 0xdb82, 0xdb84, 0xdb85}, {0xd380, 0xd382, 0xd384, 0xd386}},
    {"TCP",  kTcp,  kShaderEngines, 16, 4, 0x3ff, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, {0xd340, 0xd342, 0xd344, 0xd346}},
    {"TD",   kTd,   kShaderEngines, 16, 2, 0xff,  {0xdb00, 0xdb02}, {0xd300, 0xd302}},
};
// clang-format on

}  // namespace vgpu
