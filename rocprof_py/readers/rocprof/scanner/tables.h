// What a scan produces. Every row is a run of int64_t, which scan.py reads by the same field names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace scanner {

constexpr int64_t kAbsent = -1;

enum Domain : int64_t { kHip, kHsa, kKfd };
enum Reason : int64_t { kBlank, kForeign, kDamaged, kBareNumber, kBanner };

// `line` counts from 0 in the scanned text. `name`, `kernel` and `text` index Tables::names.
struct Call {
  int64_t line, begin, end, pid, tid, id, domain, name, kernel;
};
struct Op {
  int64_t line, begin, end, device, queue, id, pid, name;
};
struct AsyncCopy {
  int64_t line, begin, end, id, pid;
};
struct RoctxEvent {
  int64_t line, time, pid, tid, operation, range, text;
};
struct Handle {
  int64_t line, handle, is_agent, is_gpu;
};
struct Dispatch {
  int64_t line, index, name, dispatched, begin, end, completed;
};
struct Property {
  int64_t dispatch, name, value;
};
struct Counter {
  int64_t line, dispatch, name;
};
struct Skipped {
  int64_t line, reason;
};

// Strings end to end, as in an Arrow array.
struct Strings {
  std::string data;
  std::vector<int32_t> offsets{0};

  void add(std::string_view text) {
    data.append(text);
    offsets.push_back(static_cast<int32_t>(data.size()));
  }
};

struct Tables {
  std::vector<Call> calls;
  std::vector<Op> ops;
  std::vector<AsyncCopy> async_copies;
  std::vector<RoctxEvent> roctx_events;
  std::vector<Handle> handles;
  std::vector<Dispatch> dispatches;
  std::vector<Property> properties;
  std::vector<Counter> counters;
  std::vector<Skipped> skipped;
  Strings names;
  Strings arguments;       // one per call
  Strings counter_values;  // one per counter
  int64_t lines = 0;

  // `name` must lie in the scanned text.
  int64_t intern(std::string_view name) {
    const auto [entry, is_new] = codes_.try_emplace(name, codes_.size());
    if (is_new) names.add(name);
    return entry->second;
  }

 private:
  std::unordered_map<std::string_view, int64_t> codes_;
};

}  // namespace scanner
