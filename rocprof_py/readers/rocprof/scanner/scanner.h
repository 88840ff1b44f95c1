// Turns rocprof's text records, of any kind and in any order, into tables.
#pragma once

#include <string_view>

#include "tables.h"

namespace scanner {

// Every line becomes part of a record or a row of `skipped`. `text` is shorter than 2 GiB.
void scan(std::string_view text, Tables& tables);

}  // namespace scanner
