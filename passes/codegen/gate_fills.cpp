#include "passes/codegen/gate_fills.h"

#include <algorithm>
#include <ranges>

#include "ir/core/build.h"
#include "passes/codegen/loop_guards.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

constexpr size_t kMostGateSteps = 1000;

/// The guards, written as far as they can be in `to` in place of `from`. The two lists have equal values.
LoopGuards respelled(const LoopGuards& guards, std::span<const UOp> from, std::span<const UOp> to) {
  LoopGuards result;
  for (LoopGuard guard : guards) {
    for (size_t axis = 0; axis < from.size(); ++axis) {
      const std::optional<LinearForm> index = linear_form(from[axis]);
      if (!index || index->summands.empty()) continue;
      const auto& [atom, step] = index->summands[0];
      const auto found = std::ranges::find(guard.summands, atom, &LinearForm::Summand::atom);
      if (found == guard.summands.end() || found->coefficient % step != 0) continue;
      std::vector<LinearForm::Summand> terms(guard.summands.begin(), guard.summands.end());
      terms.push_back({to[axis], found->coefficient / step});
      terms.push_back({from[axis], -found->coefficient / step});
      guard = linear_form(terms, guard.constant, kMostGateSteps).value_or(guard);
    }
    result.push_back(std::move(guard));
  }
  return result;
}

/// Whole vectors and tiles are filled, since a mask would cost more than it saves.
bool is_loop(UOp range) {
  return range.role() != Role::Vector && range.role() != Role::Unrolled && range.role() != Role::Matrix;
}

UOps stores_of(UOp stage) {
  return nodes_where(toposort(stage[1], [](UOp node) { return node.dtype() == DType::Void; }),
                     [](UOp node) { return node.op() == Op::Store; });
}

/// Works out, from the results back, guards that hold wherever each node's value matters.
class Demand {
 public:
  /// What is asked of a Stage that is wanted at all.
  enum class Fills : uint8_t { Part, Whole };

  Demand(UOp kernel, Fills fills) : ids_(kernel), fills_(fills) {
    wanted_[kernel];
    const UOps nodes = toposort(kernel);
    for (const UOp node : std::views::reverse(nodes)) pass_on(node);
  }

  const LoopGuards& of(UOp node) const { return wanted_.at(node); }

  /// How much of an axis of a Stage is wanted.
  Size along(UOp stage, size_t axis) {
    const UOp range = axes_of(stage)[axis];
    for (const LoopGuard& guard : relaxed(of(stage), [&](UOp other) { return other == range; })) {
      const std::optional<Size> size = live_size(range, guard);
      if (size && size->least() >= 0 && size->greatest() == range.extent()) return *size;
    }
    return range.extent();
  }

 private:
  void pass_on(UOp node) {
    const LoopGuards own = wanted_[node];
    const auto under = [&](UOp condition) {
      LoopGuards all = guards_of(condition);
      all.insert(all.end(), own.begin(), own.end());
      return all;
    };
    if (node.op() == Op::Stage) {
      const auto is_outer = [&](UOp range) { return node.depends_on(range); };
      return pass_to_stores(node, fills_ == Fills::Part ? own : relaxed(own, is_outer));
    }
    for (size_t i = 0; i < node.sources().size(); ++i) {
      const UOp source = node[i];
      if (source.dtype() == DType::Void || source.op() == Op::Buffer) continue;
      if (source.op() == Op::Stage) {
        const UOps& axes = axes_of(source);
        want(source, respelled(own, node.sources().subspan(1), axes), axes);
      } else if (node.op() == Op::Where && i == 1) {
        want(source, under(node[0]));
      } else {
        want(source, node.op() == Op::Store && i < 2 ? under(node[2]) : own);
      }
    }
  }

  void pass_to_stores(UOp stage, const LoopGuards& guards) {
    for (const UOp store : stores_of(stage)) {
      want(store, relaxed(respelled(guards, axes_of(stage), store[0].sources().subspan(1)), is_loop));
    }
  }

  void want(UOp node, const LoopGuards& guards, const UOps& axes = {}) {
    const LoopGuards own = relaxed(
        guards, [&](UOp range) { return node.depends_on(range) || std::ranges::count(axes, range) > 0; });
    const auto [entry, is_new] = wanted_.try_emplace(node, own);
    if (!is_new) entry->second = shared(entry->second, own);
  }

  /// Ranges that stand for the indices of the element in question.
  const UOps& axes_of(UOp stage) {
    const auto [entry, is_new] = axes_.try_emplace(stage);
    for (const int64_t size : is_new ? stage.shape() : Shape()) entry->second.push_back(ids_.range(size));
    return entry->second;
  }

  FreshIds ids_;
  Fills fills_;
  std::unordered_map<UOp, LoopGuards> wanted_;
  std::unordered_map<UOp, UOps> axes_;
};

Sizes wanted_sizes(UOp stage, Demand& demand) {
  Sizes sizes = stage.sizes();
  const UOps stores = stores_of(stage);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto loops_along = [&](UOp store) {
      return std::ranges::all_of(store[0][1 + axis].free_ranges(), is_loop);
    };
    if (sizes[axis].is_fixed() && sizes[axis].constant() > 1 && std::ranges::all_of(stores, loops_along))
      sizes[axis] = demand.along(stage, axis);
  }
  return sizes;
}

}  // namespace

std::unordered_map<UOp, Sizes> wanted_sizes_of_whole_stages(UOp kernel) {
  std::unordered_map<UOp, Sizes> sizes;
  const UOps stages =
      nodes_where(find_all(kernel, Op::Stage), [](UOp stage) { return stage.free_ranges().empty(); });
  if (stages.empty()) return sizes;
  // Until `gate_fills` has run, the other stages read all that their own gates let them.
  Demand demand(kernel, Demand::Fills::Whole);
  for (const UOp stage : stages) sizes[stage] = wanted_sizes(stage, demand);
  return sizes;
}

UOp gate_fills(UOp kernel, PassContext& /*context*/) {
  if (find_all(kernel, Op::Var).empty() || find_all(kernel, Op::Stage).empty()) return kernel;
  const Demand demand(kernel, Demand::Fills::Part);
  return transform(kernel, [&](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Store) return node.with_sources(sources);
    LoopGuards added = demand.of(node);
    const LoopGuards present = guards_of(node[2]);
    std::erase_if(added, [&](const LoopGuard& guard) { return implies(present, guard); });
    if (added.empty()) return node.with_sources(sources);
    return node.with_sources(UOps{sources[0], sources[1], sources[2] & condition_of(node.graph(), added)});
  });
}

}  // namespace tenet
