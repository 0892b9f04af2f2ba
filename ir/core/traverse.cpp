#include "ir/core/traverse.h"

#include <algorithm>

#include "ir/core/postorder.h"

namespace tenet {

UOps toposort(std::span<const UOp> roots, const NodePredicate& enter) {
  return postorder(roots, enter, [](UOp node) { return node.sources(); });
}

UOps find_all(UOp root, Op op) {
  UOps nodes = toposort(root);
  std::erase_if(nodes, [&](UOp node) { return node.op() != op; });
  return nodes;
}

UOp transform(UOp root, const std::function<UOp(UOp, std::span<const UOp>)>& visit,
              const NodePredicate& enter) {
  const UOps order = toposort(root, enter);
  llvm::DenseMap<UOp, UOp> rebuilt(order.size());
  const auto current = [&](UOp node) {
    const auto found = rebuilt.find(node);
    return found == rebuilt.end() ? node : found->second;
  };
  UOps sources;
  for (const UOp node : order) {
    sources.clear();
    std::ranges::transform(node.sources(), std::back_inserter(sources), current);
    rebuilt.try_emplace(node, visit(node, sources));
  }
  return current(root);
}

UOp substitute(UOp root, const NodeMap& replacements) {
  const auto replaced = [&](UOp node) { return replacements.contains(node); };
  const bool only_ranges =
      std::ranges::all_of(replacements, [](const auto& entry) { return entry.first.op() == Op::Range; });
  return transform(
      root,
      [&](UOp node, std::span<const UOp> sources) {
        if (replaced(node)) return replacements.at(node);
        if (std::ranges::none_of(node.bound_ranges(), replaced)) return node.with_sources(sources);
        // This loop shadows some of the keys. The recursion is as deep as loops nest.
        NodeMap visible = replacements;
        for (const UOp range : node.bound_ranges()) visible.erase(range);
        return substitute(node, visible);
      },
      [&](UOp node) { return !only_ranges || std::ranges::any_of(node.free_ranges(), replaced); });
}

UOp copy_into(Graph& graph, UOp root) {
  return transform(root, [&](UOp node, std::span<const UOp> sources) {
    return graph.make(node.op(), sources, node.arg());
  });
}

}  // namespace tenet
