// Our copy of a graph: what each node does, and which nodes wait for it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "provenance/definition.h"
#include "provenance/source.h"

namespace tracer::graphs {

// One end of a copy or a fill.
struct Buffer {
  uint64_t address = 0;
  uint64_t span = 0;  // More than the bytes that are moved, if rows have gaps between them.
  bool is_on_gpu = false;
};

// What a node looks like when it reaches the GPU.
struct Work {
  enum Kind : uint8_t { kNone, kKernel, kCopy, kFill };

  bool operator==(const Work& other) const { return fields() == other.fields(); }

  Kind kind = kNone;
  bool is_known = false;  // Whether the rest could be found out.

  uint64_t name_hash = 0;
  std::array<uint32_t, 3> workgroups{};
  std::array<uint32_t, 3> workgroup_size{};

  uint64_t bytes = 0;
  Buffer source{};
  Buffer destination{};

 private:
  auto fields() const -> std::tuple<Kind, bool, uint64_t, std::array<uint32_t, 3>, std::array<uint32_t, 3>,
                                    uint64_t, uint64_t, uint64_t, uint64_t, uint64_t> {
    return {kind,  is_known,       name_hash,   workgroups,          workgroup_size,
            bytes, source.address, source.span, destination.address, destination.span};
  }
};

// What only the call that made a node can tell.
struct Birth {
  uint64_t moment = UINT64_MAX;  // Rises with each node of the process.
  int device = -1;
  provenance::Source source;
};

struct Node {
  uint64_t handle = 0;
  Work work;
  Birth birth;
  std::vector<uint32_t> dependents;  // As places in its graph, in HIP's order.
  bool is_graph = false;
  std::vector<Node> children;

  // In an executable.
  bool is_enabled = true;
  uint32_t number = 0;
  std::shared_ptr<const provenance::Definition> definition;  // Null until it is in the spool.
};

// In the order of hipGraphGetNodes.
using Graph = std::vector<Node>;

}  // namespace tracer::graphs
