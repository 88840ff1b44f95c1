// Finds integers by name in argument text such as "dst=0x7f00, numBlocks={z=1, y=1, x=8}, stream=(nil)".
#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include "columns.h"

namespace rocprof_py {
namespace {

// "p.extent.width" is {"p", "extent", "width"}.
using Path = std::vector<std::string_view>;
constexpr size_t kMaxDepth = 8;

Path split_path(std::string_view name) {
  Path path;
  for (size_t dot; (dot = name.find('.')) != name.npos; name.remove_prefix(dot + 1)) {
    path.push_back(name.substr(0, dot));
  }
  path.push_back(name);
  return path;
}

// The names that some producers print for hipMemcpyKind, in the order of their values.
constexpr std::string_view kCopyKinds[] = {"HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice",
                                           "Default"};

bool consume(std::string_view& text, std::string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  if (consume(text, "NULL") || consume(text, "(nil)") || consume(text, "nullptr")) return 0;
  if (consume(text, "hipMemcpy")) {
    for (size_t kind = 0; kind < std::size(kCopyKinds); ++kind) {
      if (consume(text, kCopyKinds[kind])) return kind;
    }
    return std::nullopt;
  }
  const bool negative = consume(text, "-");
  const int base = consume(text, "0x") ? 16 : 10;
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || (rest != end && *rest == '.')) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - value : value);
}

// Calls on_field(names, depth, text from the value on) for each "name=value"; names[0..depth] lead to it.
template <typename OnField>
void for_each_field(std::string_view text, OnField on_field) {
  std::string_view names[kMaxDepth];
  size_t depth = 0, name_begin = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '=':
        if (depth < kMaxDepth) {
          names[depth] = text.substr(name_begin, at - name_begin);
          on_field(names, depth, text.substr(at + 1));
        }
        break;
      case '{':
        if (++depth < kMaxDepth) names[depth] = {};
        break;
      case '}':
        depth -= depth > 0;
        break;
      case ',':
      case ' ':
        break;
      default:
        continue;
    }
    name_begin = at + 1;
  }
}

}  // namespace

// For each of `rows` of `args` and each of `names`, sets values[name][row] and found[name][row].
ROCPROF_PY_EXPORT void find_arguments(const Column* args, const int64_t* rows, int64_t row_count,
                                      const Column* names, int64_t name_count, int64_t* values, bool* found) {
  std::vector<Path> paths;
  for (int64_t name = 0; name < name_count; ++name) paths.push_back(split_path(names->string(name)));

  for (int64_t row = 0; row < row_count; ++row) {
    if (!args->has(rows[row])) continue;
    for_each_field(args->string(rows[row]), [&](const std::string_view* path, size_t depth, auto value) {
      for (int64_t name = 0; name < name_count; ++name) {
        const Path& wanted = paths[name];
        const int64_t cell = name * row_count + row;
        if (wanted.size() != depth + 1 || wanted.back() != path[depth] || found[cell]) continue;
        if (!std::equal(wanted.begin(), wanted.end() - 1, path)) continue;
        if (const std::optional<int64_t> integer = parse_integer(value)) {
          values[cell] = *integer;
          found[cell] = true;
        }
      }
    });
  }
}

}  // namespace rocprof_py
