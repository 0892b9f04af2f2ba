#include "ir/program/origins.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenet {

void follow_origins(Origins& origins, const std::function<UOp(UOp sink)>& change) {
  if (origins.empty()) return;
  UOps tensors;
  for (const NodeResult& result : origins) tensors.push_back(result.tensor);
  const UOp changed = change(tensors[0].graph().make(Op::Sink, tensors, Names(tensors.size())));
  for (size_t i = 0; i < origins.size(); ++i) origins[i].tensor = changed[i];
}

std::string summary_of(std::span<const Origin> nodes) {
  constexpr size_t kMostOpsShown = 4;
  if (nodes.empty()) return "";
  Names ops;
  for (const Origin& node : nodes) {
    if (std::ranges::count(ops, node.op) == 0) ops.push_back(node.op);
  }
  if (ops.size() > kMostOpsShown) {
    ops.resize(kMostOpsShown);
    ops.emplace_back("...");
  }
  return fmt::format("{} at {:?}{}", fmt::join(ops, ", "), nodes[0].name,
                     nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "");
}

}  // namespace tenet
