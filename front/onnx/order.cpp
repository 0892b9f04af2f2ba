#include "front/onnx/order.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

namespace tenet::onnx {
namespace {

constexpr size_t kLongestCycleShown = 6;

/// The node's inputs, and what its subgraphs take from outside themselves.
Names reads_of(const Operation& node) {
  Names names = node.inputs;
  for (const auto& [name, value] : node.attributes) {
    const auto* graph = std::get_if<Subgraph>(&value);
    if (graph == nullptr) continue;
    const Body& body = **graph;
    std::set<std::string> captured = names_read(body);
    for (const std::string& own : body.inputs) captured.erase(own);
    for (const auto& [own, array] : body.initializers) captured.erase(own);
    for (const Operation& inner : body.nodes) {
      for (const std::string& own : inner.outputs) {
        if (std::ranges::count(inner.inputs, own) == 0) captured.erase(own);
      }
    }
    names.insert(names.end(), captured.begin(), captured.end());
  }
  std::erase(names, "");
  return names;
}

/// A node that waits for the givers of the names that it reads. The next name is the last.
struct WaitingNode {
  size_t index;
  Names reads;
};

[[noreturn]] void fail_cycle(std::span<const Operation> nodes, std::span<const WaitingNode> path,
                             size_t first) {
  Names labels;
  for (auto step = std::ranges::find(path, first, &WaitingNode::index); step != path.end(); ++step)
    labels.push_back(nodes[step->index].label());
  const size_t count = labels.size();
  if (count > kLongestCycleShown) {
    labels.resize(kLongestCycleShown - 1);
    labels.push_back(fmt::format("{} more", count - labels.size()));
  }
  fail("the nodes form a cycle, in which each needs an output of the next: {}", fmt::join(labels, ", "));
}

}  // namespace

std::set<std::string> names_read(const Body& body) {
  std::set<std::string> names(body.outputs.begin(), body.outputs.end());
  for (const Operation& node : body.nodes) {
    for (std::string& name : reads_of(node)) names.insert(std::move(name));
  }
  return names;
}

void sort_nodes(std::vector<Operation>& nodes) {
  std::unordered_map<std::string_view, size_t> givers;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string& name : nodes[index].outputs) givers.emplace(name, index);
  }
  enum class Progress : uint8_t { Unseen, Waiting, Placed };
  std::vector<Progress> progress(nodes.size(), Progress::Unseen);
  std::vector<WaitingNode> path;
  const auto reach = [&](size_t index) {
    if (progress[index] == Progress::Waiting) fail_cycle(nodes, path, index);
    if (progress[index] == Progress::Placed) return;
    progress[index] = Progress::Waiting;
    path.push_back({index, reads_of(nodes[index])});
  };
  std::vector<size_t> order;
  for (size_t next = 0; next < nodes.size(); ++next) {
    for (reach(next); !path.empty();) {
      WaitingNode& last = path.back();
      if (last.reads.empty()) {
        progress[last.index] = Progress::Placed;
        order.push_back(last.index);
        path.pop_back();
        continue;
      }
      const auto giver = givers.find(last.reads.back());
      last.reads.pop_back();
      // A node that reads the name of its own output can only mean an outer value.
      if (giver != givers.end() && giver->second != last.index) reach(giver->second);
    }
  }
  std::vector<Operation> sorted;
  sorted.reserve(nodes.size());
  for (const size_t index : order) sorted.push_back(std::move(nodes[index]));
  nodes = std::move(sorted);
}

}  // namespace tenet::onnx
