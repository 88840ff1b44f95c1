#include "log.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "settings.h"

namespace vgpu {
namespace {

void print_line(const char* format, va_list arguments) {
  char line[512];
  std::vsnprintf(line, sizeof line, format, arguments);
  std::fprintf(stderr, "virtual GPU: %s\n", line);
}

}  // namespace

void log(LogLevel level, const char* format, ...) {
  if (settings().log_level < static_cast<unsigned>(level)) return;
  va_list arguments;
  va_start(arguments, format);
  print_line(format, arguments);
  va_end(arguments);
}

void fault(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_line(format, arguments);
  va_end(arguments);
  std::abort();
}

}  // namespace vgpu
