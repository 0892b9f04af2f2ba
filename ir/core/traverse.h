#pragma once

// Walks over graphs. None recurses, except into nested loops, so a graph may be as deep as memory allows.

#include <array>
#include <functional>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include "ir/core/node.h"

namespace tenet {

using NodeMap = std::unordered_map<UOp, UOp>;
using NodePredicate = std::function<bool(UOp)>;

/// Memory for the tables of one walk. Most walks are over a kernel, and so need no allocation.
class WalkMemory : public std::pmr::monotonic_buffer_resource {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  WalkMemory() : monotonic_buffer_resource(&first_block_, sizeof first_block_) {}

 private:
  std::array<std::byte, 4096> first_block_;
};

/// `toposort`, for any kind of node.
template <class Node>
std::vector<Node> postorder(std::span<const Node> roots, const std::function<bool(Node)>& enter,
                            const auto& sources_of) {
  std::vector<Node> order;
  WalkMemory memory;
  std::pmr::unordered_set<Node> seen(128, &memory);
  std::pmr::vector<std::pair<Node, size_t>> path(&memory);
  const auto visit = [&](Node node) {
    if (seen.insert(node).second && (!enter || enter(node))) path.emplace_back(node, 0);
  };
  for (const Node root : roots) {
    visit(root);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next < sources_of(node).size()) {
        visit(sources_of(node)[next++]);
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

/// Every node that the roots reach, once, with sources before their users. Nodes that fail `enter` are
/// left out, and so is whatever is reached only through them.
UOps toposort(std::span<const UOp> roots, const NodePredicate& enter = nullptr);
inline UOps toposort(UOp root, const NodePredicate& enter = nullptr) { return toposort({&root, 1}, enter); }

/// The nodes with this op that `root` reaches, sources first.
UOps find_all(UOp root, Op op);

/// Rebuilds from the leaves up. `visit` gets each node with its sources already replaced, and gives what
/// takes its place; `original` is the node as it was. Nodes that fail `enter` stay as they are.
UOp transform(UOp root, const std::function<UOp(UOp original, std::span<const UOp> sources)>& visit,
              const NodePredicate& enter = nullptr);

/// Replaces each key by its value, all at once. A Range is replaced only where it is free.
UOp substitute(UOp root, const NodeMap& replacements);

/// The same structure in another graph.
UOp copy_into(Graph& graph, UOp root);

}  // namespace tenet
