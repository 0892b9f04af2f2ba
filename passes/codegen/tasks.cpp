#include "passes/codegen/tasks.h"

#include <algorithm>

#include "ir/core/build.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

bool is_constant(UOp node, Wide value) { return node.is_const() && node.value().as_int() == value; }

UOp product_of_counts(UOp a, UOp b) {
  if (a.is_const() && b.is_const()) return constant_like(a, a.value().as_int() * b.value().as_int());
  return is_constant(a, 1) ? b : is_constant(b, 1) ? a : a * b;
}

}  // namespace

UOp sum_of_counts(UOp a, UOp b) {
  if (a.is_const() && b.is_const()) return constant_like(a, a.value().as_int() + b.value().as_int());
  return is_constant(a, 0) ? b : a + b;
}

Tasks::Tasks(UOp nest, const LoopGuards& guards) {
  for (const UOp range : nest.bound_ranges()) {
    if (range.role() != Role::Parallel) break;
    ranges.push_back(range);
  }
  most = element_count(extents_of(ranges));

  // A guard that shortens a loop leaves it no trips where it fails outright. Any other may empty the nest.
  LoopGuards outright;
  for (const LoopGuard& guard : guards) {
    const auto shortens = [&](UOp range) { return ends(guard, range); };
    if (std::ranges::none_of(ranges, shortens)) outright.push_back(guard);
  }
  count = indicator(nest.graph(), known = relaxed(outright, [](UOp /*range*/) { return false; }));

  for (const UOp range : ranges) {
    LoopGuards own = relaxed(guards, [&](UOp other) { return other == range; });
    std::erase_if(own, [&](const LoopGuard& guard) { return !ends(guard, range); });
    count = product_of_counts(count, trips.emplace_back(live_trips(range, own)));
    known.insert(known.end(), own.begin(), own.end());
  }
}

UOps Tasks::counters(UOp task) const {
  UOps values(ranges.size(), task);
  for (size_t i = ranges.size(); i-- > 1;) {
    if (is_constant(trips[i], 1)) {
      values[i] = task.graph().index(0);
      continue;
    }
    values[i] = binary(Op::TruncMod, task, trips[i]);
    values[0] = task = binary(Op::TruncDiv, task, trips[i]);
  }
  return values;
}

}  // namespace tenet
