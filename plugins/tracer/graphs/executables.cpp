#include "graphs/executables.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <numeric>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graphs/births.h"
#include "graphs/nodes.h"
#include "graphs/orders.h"
#include "graphs/plan.h"
#include "provenance/definition.h"
#include "provenance/source.h"
#include "spool/format.h"

namespace tracer::graphs {
namespace {

struct Executable {
  uint64_t id;
  uint64_t moment;
  int device;
  Traversal traversal;
  Graph graph;
  std::unordered_map<uint64_t, uint32_t> places{};  // By handle. Made when the app first names a node.
  bool is_in_doubt = false;                         // What its nodes do.
  std::shared_ptr<const provenance::Definition> no_node{};
  std::shared_ptr<const Plan> plan{};
  bool is_plan_for_own_device = false;
};

std::mutex mutex;
auto& executables = *new std::unordered_map<uint64_t, Executable>;
uint64_t last_id = 0;

template <typename Change>
void change(uint64_t handle, Change action) {
  const std::lock_guard lock(mutex);
  if (const auto found = executables.find(handle); found != executables.end()) action(found->second);
}

// `action` returns whether the plan no longer holds.
template <typename Change>
void change_node(uint64_t handle, uint64_t node, Change action) {
  change(handle, [&](Executable& executable) {
    auto& places = executable.places;
    for (uint32_t place = places.size(); place < executable.graph.size(); ++place)
      places[executable.graph[place].handle] = place;
    const auto found = places.find(node);
    executable.is_in_doubt |= found == places.end();
    if (found == places.end() || action(executable, executable.graph[found->second]))
      executable.plan = nullptr;
  });
}

std::vector<uint32_t> in_order_of_birth(const Graph& graph) {
  std::vector<uint32_t> places(graph.size());
  std::iota(places.begin(), places.end(), 0);
  std::sort(places.begin(), places.end(), [&](uint32_t one, uint32_t other) {
    return std::pair(graph[one].birth.moment, one) < std::pair(graph[other].birth.moment, other);
  });
  return places;
}

void number_nodes(Graph& graph, uint32_t& next) {
  for (const uint32_t place : in_order_of_birth(graph)) {
    if (graph[place].work.kind != Work::kNone) graph[place].number = next++;
    number_nodes(graph[place].children, next);
  }
}

// Then HIP pairs the nodes as we do. Those of child graphs it pairs in the order of their making.
bool has_same_shape(const Graph& one, const Graph& other, bool is_child) {
  const auto is_like = [](const Node& first, const Node& second) {
    return first.work.kind == second.work.kind && first.dependents == second.dependents &&
           has_same_shape(first.children, second.children, true);
  };
  return std::equal(one.begin(), one.end(), other.begin(), other.end(), is_like) &&
         (!is_child || one.empty() || in_order_of_birth(one) == in_order_of_birth(other));
}

// Returns whether anything differs. An app may update its graph for every launch, and seldom with news.
bool take_nodes(Graph& graph, Graph& update) {
  bool differs = false;
  for (size_t place = 0; place < graph.size(); ++place) {
    Node &node = graph[place], &newer = update[place];
    if (!node.birth.source.is_like(newer.birth.source)) {
      node.birth.source = std::move(newer.birth.source);
      node.definition = nullptr;
      differs = true;
    }
    differs |= !(std::exchange(node.work, newer.work) == newer.work);
    differs |= take_nodes(node.children, newer.children);
  }
  return differs;
}

bool is_all_on(const Graph& graph, int device) {
  return std::all_of(graph.begin(), graph.end(), [&](const Node& node) {
    return (node.birth.device == device || node.birth.device < 0) && is_all_on(node.children, device);
  });
}

std::shared_ptr<const Plan> make_plan(Executable& executable, bool on_own_device) {
  if (executable.no_node == nullptr)
    executable.no_node = provenance::define_node(executable.id, spool::kUnknown, {});
  if (executable.is_in_doubt) return std::make_shared<Plan>(Flattened{}, executable.no_node->id());
  // With several devices HIP has other ways through a graph.
  const bool has_one_device = on_own_device && is_all_on(executable.graph, executable.device);
  const Flattened flat =
      flatten(executable.graph, has_one_device ? executable.traversal : Traversal::kUnknown);
  for (const auto& [node, dependents] : flat.vertices) {
    if (node != nullptr && node->work.kind != Work::kNone && node->definition == nullptr)
      node->definition = provenance::define_node(executable.id, node->number, node->birth.source);
  }
  return std::make_shared<Plan>(flat, executable.no_node->id());
}

}  // namespace

void add_executable(uint64_t handle, Graph graph, int device, Traversal traversal) {
  uint32_t next_number = 0;
  number_nodes(graph, next_number);
  const std::lock_guard lock(mutex);
  executables[handle] = {++last_id, next_moment(), device, traversal, std::move(graph)};
}

void forget_executable(uint64_t handle, uint64_t before) {
  change(handle, [&](const Executable& executable) {
    if (executable.moment < before) executables.erase(handle);
  });
}

void update_executable(uint64_t handle, Graph graph, bool has_succeeded) {
  change(handle, [&](Executable& executable) {
    const bool was_in_doubt = executable.is_in_doubt;
    executable.is_in_doubt = !has_succeeded || !has_same_shape(executable.graph, graph, false);
    // HIP counts the nodes before it changes any.
    if (!has_succeeded && graph.size() != executable.graph.size()) {
      executable.is_in_doubt = was_in_doubt;
    } else if (executable.is_in_doubt || take_nodes(executable.graph, graph) || was_in_doubt) {
      executable.plan = nullptr;
    }
  });
}

void update_child(uint64_t handle, uint64_t node, Graph graph) {
  change_node(handle, node, [&](Executable& executable, Node& holder) {
    executable.is_in_doubt |= !has_same_shape(holder.children, graph, true);
    return executable.is_in_doubt || take_nodes(holder.children, graph);
  });
}

void change_work(uint64_t handle, uint64_t node, const Work& work) {
  change_node(handle, node, [&](Executable& executable, Node& changed) {
    executable.is_in_doubt |= changed.work.kind != work.kind;
    return executable.is_in_doubt || !(std::exchange(changed.work, work) == work);
  });
}

void set_enabled(uint64_t handle, uint64_t node, bool is_enabled) {
  change_node(handle, node, [&](Executable&, Node& changed) {
    return std::exchange(changed.is_enabled, is_enabled) != is_enabled;
  });
}

std::shared_ptr<const Plan> plan_of(uint64_t handle, int device) {
  std::shared_ptr<const Plan> plan;
  change(handle, [&](Executable& executable) {
    const bool on_own_device = device == executable.device;
    if (executable.plan != nullptr && executable.plan->is_refuted &&
        executable.traversal != Traversal::kUnknown) {
      executable.traversal = Traversal::kUnknown;
      executable.plan = nullptr;
    }
    if (executable.plan == nullptr || executable.is_plan_for_own_device != on_own_device)
      executable.plan = make_plan(executable, on_own_device);
    executable.is_plan_for_own_device = on_own_device;
    plan = executable.plan;
  });
  return plan;
}

}  // namespace tracer::graphs
