// The little of protobuf's wire format that a Perfetto trace needs.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "buffer.h"

namespace timeline {

class Protobuf : public Buffer {
 public:
  void Varint(uint32_t field, uint64_t value) {
    Advance(Encode(Encode(Room(2 * kLongestVarint), field << 3 | kVarint), value));
  }

  void Fixed64(uint32_t field, uint64_t bits) {
    char* at = Encode(Room(2 * kLongestVarint), field << 3 | kFixed64);
    for (int byte = 0; byte < 8; ++byte) *at++ = static_cast<char>(bits >> 8 * byte);
    Advance(at);
  }

  void Double(uint32_t field, double value) {
    uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    Fixed64(field, bits);
  }

  void String(uint32_t field, std::string_view text) {
    Advance(Encode(Encode(Room(2 * kLongestVarint), field << 3 | kDelimited), text.size()));
    Append(text);
  }

  // A nested message, whose fields `fill` writes to this same buffer.
  template <typename Fill>
  void Message(uint32_t field, Fill fill) {
    Advance(Encode(Room(2 * kLongestVarint), field << 3 | kDelimited) + 1);  // Most lengths take one byte.
    const size_t start = size();
    fill();
    const size_t length = size() - start;
    if (length >= 0x80) MakeRoomForLength(start, length);
    Encode(data() + start - 1, length);
  }

 private:
  enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kDelimited = 2 };
  static constexpr size_t kLongestVarint = 10;

  static char* Encode(char* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
    *at++ = static_cast<char>(value);
    return at;
  }

  void MakeRoomForLength(size_t start, size_t length) {
    char scratch[kLongestVarint];
    const size_t extra = Encode(scratch, length) - scratch - 1;
    Advance(Room(extra) + extra);
    std::memmove(data() + start + extra, data() + start, length);
  }
};

}  // namespace timeline
