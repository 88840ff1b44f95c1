// Where a piece of GPU work comes from, beyond the HIP call that submits it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "provenance/definition.h"
#include "rccl/launches.h"

namespace tracer::provenance {

struct Range;

// The call that made a node of a graph.
struct Source {
  static Source of_this_call(const std::optional<rccl::Collective>& collective);

  // Whether one definition serves for both.
  bool is_like(const Source& other) const {
    return stack_id == other.stack_id && range == other.range && !collective && !other.collective;
  }

  uint64_t stack_id = 0;
  std::shared_ptr<Range> range;
  std::optional<rccl::Collective> collective;
};

std::shared_ptr<const Definition> define_node(uint64_t graph_id, uint64_t node, const Source& source);

// Returns the word by which an op's record names the definition.
uint64_t define_collective(const rccl::Collective& collective, uint64_t launch_id);

}  // namespace tracer::provenance
