// Turns the text of JSON numbers and strings into values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace jsonstream {

// The number times 10^scale, rounded to the nearest integer. It never passes through a double, which would
// lose the nanoseconds of a large time. Empty if the text is no number or the result does not fit.
std::optional<int64_t> parse_scaled(std::string_view text, int scale);

// Appends the characters of a string, given without its quotes. An unknown escape is kept as it is written.
void append_unescaped(std::string_view text, std::string& out);

// Appends a value without the white space between its tokens.
void append_compact(std::string_view text, std::string& out);

inline bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace jsonstream
