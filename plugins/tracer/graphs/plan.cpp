#include "graphs/plan.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graphs/nodes.h"
#include "graphs/orders.h"

namespace tracer::graphs {
namespace {

// The runtime may stage or pin the host's end of a copy, which then has another address.
Likeness likeness_of(const Work& work) {
  if (work.kind == Work::kKernel) return {work.kind, work.name_hash, 0};
  const auto shown = [](const Buffer& end, const Buffer& other) {
    return end.is_on_gpu || !other.is_on_gpu ? end.address : 0;
  };
  return {work.kind, shown(work.destination, work.source), shown(work.source, work.destination)};
}

// A vertex that no edge passes is after or before every other. Those part the graph into regions.
std::vector<uint32_t> regions_of(const Flattened& graph) {
  std::vector<uint32_t> regions;
  uint32_t region = 0, farthest = 0;
  for (const Flattened::Vertex& vertex : graph.vertices) {
    const bool parts = farthest <= regions.size();
    regions.push_back(region += parts);
    region += parts;
    for (const uint32_t dependent : vertex.dependents) farthest = std::max(farthest, dependent);
  }
  return regions;
}

bool leads_to(const Flattened& graph, uint32_t first, uint32_t last) {
  std::vector<bool> is_reached(last - first + 1);
  is_reached.front() = true;
  for (uint32_t place = first; place < last; ++place) {
    if (!is_reached[place - first]) continue;
    for (const uint32_t dependent : graph.vertices[place].dependents) {
      if (dependent <= last) is_reached[dependent - first] = true;
    }
  }
  return is_reached.back();
}

// Alike steps can be told apart in any order of branches only where each waits for the one before it.
void blur_rivals(const Flattened& graph, const std::vector<uint32_t>& regions,
                 const std::vector<uint32_t>& places, std::vector<Step>& steps, uint64_t no_node) {
  for (size_t begin = 0, end = 0; begin < places.size(); begin = end) {
    bool is_chain = true;
    for (end = begin + 1; end < places.size() && regions[places[end]] == regions[places[begin]]; ++end)
      is_chain = is_chain && leads_to(graph, places[end - 1], places[end]);
    for (size_t step = begin; !is_chain && step < end; ++step) steps[step].definition = no_node;
  }
}

}  // namespace

Plan::Plan(const Flattened& graph, uint64_t no_node)
    : no_node(no_node), has_branches(graph.has_branches), has_kernel_order(graph.is_order_sure) {
  // The op of a node that is not known could pass for any of its kind.
  std::array<bool, 4> has_unknown{};
  for (const auto& [node, dependents] : graph.vertices) {
    if (node != nullptr && node->is_enabled) has_unknown[node->work.kind] |= !node->work.is_known;
  }
  std::vector<std::vector<uint32_t>> places_of_kind;
  for (uint32_t place = 0; place < graph.vertices.size(); ++place) {
    const Node* node = graph.vertices[place].node;
    if (node == nullptr || !node->is_enabled || node->work.kind == Work::kNone) continue;
    if (node->work.kind == Work::kKernel && has_kernel_order) {
      kernels.push_back({node->work, node->definition->id()});
    } else if (!has_unknown[node->work.kind]) {
      const uint32_t kind = kinds.try_emplace(likeness_of(node->work), kinds.size()).first->second;
      steps_of_kind.resize(kinds.size());
      places_of_kind.resize(kinds.size());
      steps_of_kind[kind].push_back({node->work, node->definition->id()});
      places_of_kind[kind].push_back(place);
    }
  }
  if (graph.is_order_sure) return;
  const std::vector<uint32_t> regions = regions_of(graph);
  for (size_t kind = 0; kind < kinds.size(); ++kind)
    blur_rivals(graph, regions, places_of_kind[kind], steps_of_kind[kind], no_node);
}

}  // namespace tracer::graphs
