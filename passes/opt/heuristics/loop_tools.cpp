#include "passes/opt/heuristics/loop_tools.h"

#include <algorithm>

#include "passes/kernel.h"
#include "passes/opt/heuristics/tuning.h"

namespace tenet {

using Kind = Action::Kind;

int64_t LoopTools::extent(int64_t id) const {
  const UOp range = editor_.range(id);
  return range ? range.extent() : 1;
}

int64_t LoopTools::split(int64_t id, int64_t amount) {
  const int64_t inner = range_id(FreshIds(editor_.kernel()).range(amount));
  return amount == 1 || editor_.try_apply({Kind::Split, {id}, amount}) ? kNoLoop : inner;
}

void LoopTools::split_off(int64_t id, int64_t amount, Kind kind) {
  assign(split(id, std::min(amount, extent(id))), kind);
}

void LoopTools::assign(int64_t id, Kind kind) { editor_.try_apply({kind, {id}}); }

int64_t LoopTools::merge(const Ints& ids) {
  if (ids.empty()) return kNoLoop;
  for (const int64_t id : std::span(ids).subspan(1)) editor_.try_apply({Kind::Merge, {ids[0], id}});
  return ids[0];
}

void LoopTools::move(Ints ids, bool outside) {
  std::erase_if(ids, [&](int64_t id) { return !editor_.range(id); });
  if (ids.empty()) return;
  const Ints old = ids_of(editor_.binder(ids[0]).bound_ranges());
  Ints order = old;
  std::erase_if(order, [&](int64_t id) { return std::ranges::count(ids, id) > 0; });
  order.insert(outside ? order.begin() : order.end(), ids.begin(), ids.end());
  if (order != old) editor_.try_apply({Kind::Reorder, order});
}

}  // namespace tenet
