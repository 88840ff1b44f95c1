// Reads the tables of schemas/api/, whose README describes them.
#pragma once

#include <string>
#include <vector>

namespace tracer {

using Row = std::vector<std::string>;

// The rows of a table, split at spaces. A line that starts with a space continues the row above it.
std::vector<Row> read_table(const char* file_name);

// "6.3" as 603, so that releases compare as numbers.
int release_number(const std::string& release);

}  // namespace tracer
