#pragma once

// Walks over graphs. None recurses, except into nested loops, so a graph may be as deep as memory allows.

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "ir/core/node.h"

namespace tenet {

using NodeMap = std::unordered_map<UOp, UOp>;
using NodePredicate = std::function<bool(UOp)>;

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
