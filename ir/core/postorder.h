#pragma once

// A depth-first walk for any kind of node. It is apart from traverse.h, since LLVM's tables are slow to
// parse.

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVector.h>

#include "ir/core/node.h"

template <>
struct llvm::DenseMapInfo<tenet::UOp> {
  using Pointers = DenseMapInfo<const tenet::Node*>;

  // NOLINTBEGIN(readability-identifier-naming)
  static tenet::UOp getEmptyKey() { return tenet::UOp(Pointers::getEmptyKey()); }
  static tenet::UOp getTombstoneKey() { return tenet::UOp(Pointers::getTombstoneKey()); }
  static unsigned getHashValue(tenet::UOp node) { return DenseMapInfo<uint32_t>::getHashValue(node.id()); }
  static bool isEqual(tenet::UOp a, tenet::UOp b) { return a == b; }
  // NOLINTEND(readability-identifier-naming)
};

namespace tenet {

/// `toposort`, for any kind of node.
template <class Node>
std::vector<Node> postorder(std::span<const Node> roots, const std::function<bool(Node)>& enter,
                            const auto& sources_of) {
  constexpr unsigned kUsualNodes = 128;  // most walks are over a kernel
  llvm::SmallVector<Node, kUsualNodes> order;
  llvm::DenseSet<Node> seen(kUsualNodes);
  llvm::SmallVector<std::pair<Node, size_t>, kUsualNodes> path;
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
  return {order.begin(), order.end()};
}

}  // namespace tenet
