#include <algorithm>

#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// Of the values that read at least two buffers and at most `most`, the one that reads the most, and then
/// the smallest. Null if there is none.
UOp value_to_extract(UOp nest, size_t most) {
  std::unordered_map<UOp, UOps> reads;  // sorted, and cut short once there are too many
  UOp best;
  const auto merit = [&](UOp value) {
    return std::pair(reads.at(value).size(), -trip_count(value.free_ranges()));
  };
  for (const UOp node : toposort(nest)) {
    UOps& own = reads[node];
    if (node.op() == Op::Param || node.op() == Op::Data || in_space(node, Space::Global)) own = {node};
    for (const UOp source : node.operands()) {
      UOps both;
      std::set_union(own.begin(), own.end(), reads.at(source).begin(), reads.at(source).end(),
                     std::back_inserter(both));
      own = std::move(both);
    }
    own.resize(std::min(own.size(), most + 1));
    const bool is_value = node.op() == Op::Load || node.op() == Op::Fold || has_flag(node.op(), Elementwise);
    if (!is_value || node.dtype() == DType::Index || own.size() < 2 || own.size() > most) continue;
    if (!best || merit(node) >= merit(best)) best = node;
  }
  return best;
}

Relocations extract_excess(Nests& program, FreshIds& ids, PassContext& context) {
  const auto most_read = static_cast<size_t>(context.target().buffer_limit - 1);
  UOps nests;
  for (UOp nest : program.nests) {
    while (buffers_read(nest).size() > most_read) {
      const UOp value = value_to_extract(nest, most_read);
      if (!value) break;  // linking refuses it
      const auto [producer, consumer] = extract_value(nest, value, ids);
      nests.push_back(producer);
      nest = consumer;
    }
    nests.push_back(nest);
  }
  program.nests = std::move(nests);
  return {};
}

}  // namespace

void limit_buffers(Schedule& schedule, PassContext& context) {
  change_nests("limit_buffers", extract_excess, schedule, context);
}

}  // namespace tenet
