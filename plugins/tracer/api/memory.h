// Reads what an argument points to. The app may pass any pointer: the runtime would answer with an error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tracer {

bool is_readable(uintptr_t address, size_t size);

// Nothing if the text cannot be read to its end.
std::optional<std::string_view> readable_text(uintptr_t address);

}  // namespace tracer
