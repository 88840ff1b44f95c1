#include "provenance/source.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/strings.h"
#include "provenance/definition.h"
#include "provenance/open_range.h"
#include "rccl/launches.h"
#include "spool/format.h"
#include "spool/writer.h"
#include "stacks/stacks.h"

namespace tracer::provenance {

// It is written only when an op needs it, so an app that captures while tracing is off fills no disk.
struct Range {
  uint64_t begin_ns;
  uint64_t tid;
  bool is_started;
  std::string name;
  std::shared_ptr<Range> parent;
  std::optional<Definition> definition;
};

namespace {

using spool::kUnknown;
using CollectiveWords = std::array<uint64_t, 7>;

std::mutex mutex;
// Around the last captured call, the outermost first. The next call is in mostly the same.
auto& last_ranges = *new std::vector<std::shared_ptr<Range>>;
auto& defined_collectives = *new std::map<CollectiveWords, uint64_t>;

void enter_range(const OpenRange& open, void* data) {
  size_t& depth = *static_cast<size_t*>(data);
  const bool is_known = depth < last_ranges.size() && last_ranges[depth]->begin_ns == open.begin_ns &&
                        last_ranges[depth]->name == open.name;
  if (!is_known) {
    last_ranges.resize(depth);
    const uint64_t tid = open.is_started ? kUnknown : syscall(SYS_gettid);
    const std::shared_ptr<Range> parent = depth > 0 ? last_ranges.back() : nullptr;
    last_ranges.emplace_back(new Range{open.begin_ns, tid, open.is_started, open.name, parent, std::nullopt});
  }
  ++depth;
}

std::shared_ptr<Range> innermost_range() {
  static const auto visit_open_ranges = reinterpret_cast<decltype(&rocprof_py_visit_open_ranges)>(
      dlsym(RTLD_DEFAULT, "rocprof_py_visit_open_ranges"));
  size_t depth = 0;
  const std::lock_guard lock(mutex);
  if (visit_open_ranges != nullptr) visit_open_ranges(enter_range, &depth);
  return depth > 0 ? last_ranges[depth - 1] : nullptr;
}

uint64_t define_range(Range* range) {
  if (range == nullptr) return kUnknown;
  if (!range->definition) {
    const uint64_t parent = define_range(range->parent.get());
    range->definition.emplace(spool::Record{spool::kCaptureRange, range->is_started, 0, range->begin_ns},
                              std::vector<uint64_t>{range->tid, intern(range->name), parent});
  }
  return range->definition->id();
}

CollectiveWords words_of(const rccl::Collective& collective) {
  const uint64_t bytes = std::max(collective.bytes, collective.received_bytes);
  return {intern(collective.name),
          collective.type != nullptr ? intern(collective.type) : kUnknown,
          collective.communicator != 0 ? collective.communicator : kUnknown,
          collective.rank,
          collective.size,
          bytes != 0 ? bytes : kUnknown,
          collective.calls};
}

}  // namespace

Source Source::of_this_call(const std::optional<rccl::Collective>& collective) {
  return {stacks::current_stack_id(), innermost_range(), collective};
}

std::shared_ptr<const Definition> define_node(uint64_t graph_id, uint64_t node, const Source& source) {
  const std::lock_guard lock(mutex);
  std::vector<uint64_t> words{graph_id, node, source.stack_id, define_range(source.range.get())};
  if (const auto& collective = source.collective) {
    for (const uint64_t word : words_of(*collective)) words.push_back(word);
    if (collective->correlation_id != 0) words.push_back(collective->correlation_id);
  }
  return std::make_shared<Definition>(spool::Record{spool::kProvenance}, words);
}

// Launches that differ only in their ids share the definition. The word's upper half leads back from the
// launch's id to that of RCCL's call.
uint64_t define_collective(const rccl::Collective& collective, uint64_t launch_id) {
  const CollectiveWords facts = words_of(collective);
  const std::lock_guard lock(mutex);
  constexpr size_t kMostRemembered = 10000;
  if (defined_collectives.size() == kMostRemembered) defined_collectives.clear();
  uint64_t& id = defined_collectives[facts];
  if (id == 0) {
    std::vector<uint64_t> words(4, kUnknown);
    for (const uint64_t word : facts) words.push_back(word);
    id = Definition::write_for_good({spool::kProvenance}, words);
  }
  const uint64_t distance = launch_id - collective.correlation_id;
  return collective.correlation_id != 0 && distance <= INT32_MAX ? id | distance << 32 : id;
}

}  // namespace tracer::provenance
