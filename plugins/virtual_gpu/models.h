// The GPUs that can be played. docs/virtual-gpu.md has the same table.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace vgpu {

struct Model {
  std::string_view architecture;
  uint32_t target_version;  // major, minor and stepping, with two decimal digits each
  uint32_t device_id;
  uint32_t family;  // as libdrm numbers them
  unsigned dies;
  unsigned engines;        // in each die
  unsigned compute_units;  // in each die
  unsigned l2_channels;    // in each die, as many as aqlprofile reads
  unsigned lds_kib;

  constexpr unsigned generation() const { return target_version / 10000; }
  constexpr bool is_radeon() const { return generation() >= 10; }
  constexpr unsigned arrays_per_engine() const { return is_radeon() ? 2 : 1; }
  constexpr unsigned arrays() const { return engines * arrays_per_engine(); }
  constexpr unsigned units_per_array() const { return (compute_units + arrays() - 1) / arrays(); }
  constexpr unsigned simds_per_unit() const { return is_radeon() ? 2 : 4; }
  constexpr unsigned waves_per_simd() const { return is_radeon() ? 16 : 8; }
  constexpr unsigned wave_size() const { return is_radeon() ? 32 : 64; }
};

// clang-format off
inline constexpr Model kModels[] = {
    {"gfx90a",  90010,  0x740f, 141, 1, 8, 104, 32, 64},   // MI210
    {"gfx942",  90402,  0x74a1, 141, 8, 4, 38,  16, 64},   // MI300X
    {"gfx950",  90500,  0x75a3, 141, 8, 4, 32,  16, 160},  // MI355X
    {"gfx1100", 110000, 0x744c, 145, 1, 6, 96,  32, 64},   // Radeon RX 7900 XTX
    {"gfx1151", 110501, 0x1586, 150, 1, 2, 40,  4,  64},   // Radeon 8060S
    {"gfx1201", 120001, 0x7550, 152, 1, 4, 64,  32, 64},   // Radeon RX 9070 XT
};
// clang-format on

// It reads its own variable, since the stand-in for aqlprofile needs it too.
inline const Model& model() {
  static const Model* const chosen = []() -> const Model* {
    const char* name = std::getenv("ROCPROF_PY_VIRTUAL_GPU_ARCH");
    for (const Model& known : kModels) {
      if (name && known.architecture == name) return &known;
    }
    return &kModels[0];
  }();
  return *chosen;
}

}  // namespace vgpu
