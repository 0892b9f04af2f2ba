#include "verify/validate/safety/barriers.h"

#include <algorithm>

namespace tenet::safety {

Barriers::Barriers(UOp linear) : nodes_(linear.sources()) {
  std::vector<size_t> open;
  for (size_t at = 0; at < nodes_.size(); ++at) {
    const Op op = nodes_[at].op();
    if (op == Op::Range || op == Op::If) open.push_back(at);
    if (op != Op::End && op != Op::EndIf) continue;
    const size_t start = open.back();
    open.pop_back();
    if (op == Op::EndIf || nodes_[start].extent() == 0) jumps_[start] = at;
    if (op == Op::EndIf || nodes_[start].extent() < 2) continue;
    jumps_[at] = start;
    if (std::ranges::count(nodes_.subspan(start, at - start), Op::Barrier, &UOp::op) > 0)
      loops_.push_back(nodes_[start]);
  }
}

const std::vector<bool>& Barriers::reached_from(size_t start) {
  const auto [entry, is_new] = reached_.try_emplace(start, nodes_.size());
  std::vector<bool>& reached = entry->second;
  for (std::vector<size_t> pending(is_new ? 1 : 0, start); !pending.empty();) {
    const size_t at = pending.back();
    pending.pop_back();
    if (at == nodes_.size() || reached[at] || nodes_[at].op() == Op::Barrier) continue;
    reached[at] = true;
    pending.push_back(at + 1);
    if (jumps_.contains(at)) pending.push_back(jumps_.at(at));
  }
  return reached;
}

}  // namespace tenet::safety
