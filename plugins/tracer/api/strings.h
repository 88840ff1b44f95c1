// Texts that many records name, stored once.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracer {

uint64_t intern(std::string_view text);

}  // namespace tracer
