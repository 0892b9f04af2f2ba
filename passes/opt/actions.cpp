#include "passes/opt/actions.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "passes/accesses.h"
#include "passes/codegen/tensor_cores.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"
#include "passes/observer.h"
#include "passes/opt/banks.h"
#include "passes/opt/loop_edits.h"
#include "passes/opt/prefetch.h"
#include "passes/opt/roles.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr int64_t kMostLanes = 256;
/// There each lane is an instruction of its own.
constexpr int64_t kMostLanesInAThread = 16;
constexpr int64_t kMostPrivateBytes = int64_t{16} << 20;

/// The Ends and Folds that close `range`. Peeling leaves several, side by side.
UOps binders_of(UOp kernel, UOp range) {
  return nodes_where(toposort(kernel),
                     [&](UOp node) { return std::ranges::count(node.bound_ranges(), range) > 0; });
}

void check_merge(const UOps& binders, const UOps& ranges) {
  require(ranges.size() == 2 && is_plain(ranges[0]) && ranges[0].role() == ranges[1].role(),
          "it takes two plain loops of one role");
  for (const UOp binder : binders) {
    require(!std::ranges::search(binder.bound_ranges(), ranges).empty(), "the loops are not neighbours");
  }
}

void check_reorderable(const UOps& binders, Licences licences) {
  for (const UOp binder : binders) {
    require(binder.op() == Op::End || may_reorder(binder, licences),
            "it needs the licence `reorder`, at f32 or f64");
  }
}

void check_reorder(const UOps& binders, const UOps& order, Licences licences) {
  for (const UOp binder : binders) {
    const std::span<const UOp> bound = binder.bound_ranges();
    require(std::ranges::is_permutation(bound, order), "it must name each loop of one nest once");
    require(with_role(bound, Role::Ordered) == with_role(order, Role::Ordered),
            "ordered loops must stay in order");
  }
  check_reorderable(binders, licences);
}

/// Whether one Store, with no gate, fills the stage at its own counters.
bool is_filled_plainly(UOp stage) {
  const UOp store = stage[1].op() == Op::End ? stage[1][0] : stage[1];
  if (store.op() != Op::Store || (!store[2].facts().is_true() && !stage.is_symbolic())) return false;
  const std::span<const UOp> indices = store[0].sources().subspan(1);
  return std::ranges::all_of(indices,
                             [](UOp index) { return index.op() == Op::Range || index.is_const(); }) &&
         std::ranges::is_permutation(ranges_among(indices), stage[1].bound_ranges());
}

UOp value_at(UOp kernel, int64_t position) {
  const UOps values = stageable_values(kernel);
  require(position >= 0 && position < std::ssize(values), "there is no such value");
  return values[position];
}

UOp checked_stage(UOp kernel, UOp value, const UOps& ranges) {
  for (const UOp range : ranges) {
    require(value.depends_on(range) && std::ranges::count(ranges, range) == 1,
            "it must name loops that the value uses, once each");
  }
  require(!reads_result(value), "the value reads the buffer that the kernel overwrites");
  const bool widens = value.op() == Op::Stage;
  require(!widens || !ranges.empty(), "it names no loop");
  require(!widens || is_filled_plainly(value), "the stage's loops have been changed");
  // A stage that uses no loop gets a kernel and a buffer of its own.
  const bool closed = ranges.size() == value.free_ranges().size();
  const double bytes = trip_count(ranges) * static_cast<double>(byte_count(value));
  require(bytes <= static_cast<double>(closed ? kMaxElements : kMostPrivateBytes),
          "the stage would be too large");
  return widens ? widen_stage(kernel, value, ranges) : stage_value(kernel, value, ranges);
}

UOp checked_tile(UOp stage) {
  require(stage.op() == Op::Stage && !stage.free_ranges().empty() && !stage.is_symbolic() &&
              is_filled_plainly(stage) &&
              trip_count(stage[1].bound_ranges()) == static_cast<double>(element_count(stage.shape())) &&
              padding_of(stage) == 0,
          "it takes a stage of fixed sizes within a loop, whose own loops and layout have not been changed");
  require(has_bank_conflicts(type_of(stage)), "the stage's rows must be an even number of 16-byte chunks");
  return stage;
}

UOp checked_pipeline(UOp kernel, UOp range, int64_t slots) {
  require(is_plain(range) && slots >= 2 && slots <= std::min(range.extent(), kMostSlots),
          "it takes a plain loop, and from 2 to 6 slots, but no more than its trips");
  const auto refills = [&](UOp node) {
    return node.op() == Op::Stage && is_shared(node) && can_fill_early(node, range);
  };
  const UOp result =
      lower_each(kernel, refills, [&](UOp stage) { return with_layout(stage, slots, padding_of(stage)); });
  require(result != kernel, "the loop refills no shared stage");
  return result;
}

UOp checked_prefetch(UOp kernel, const UOps& ranges, PassContext& context) {
  const auto runs = [](UOp range) {
    return range.extent() > 0 && (is_plain(range) || range.role() == Role::Parallel);
  };
  require(ranges.size() >= 2 && std::ranges::all_of(ranges, runs), "it takes at least two real loops");
  const std::vector<Block> blocks = upcoming_blocks(binders_of(kernel, ranges[0])[0], ranges[0], context);
  const UOps pace(ranges.begin() + 1, ranges.end());
  const UOp result =
      edit_binders(kernel, ranges.back(), [&](UOp binder) { return with_prefetches(binder, blocks, pace); });
  require(result != kernel, "there is nothing to fetch in those loops");
  try {
    check_stage(result, Stage::Kernel);
  } catch (const InputError&) {
    throw IllegalAction("a stage to be fetched has one of the loops around the hint");
  }
  return result;
}

UOp checked_tensor_core(UOp kernel, const UOps& ranges) {
  require(extents_of(ranges) == Shape{2, 2, kMatrixDepth} && ranges[0] != ranges[1] &&
              with_role(ranges, Role::Serial) == ranges,
          "it takes plain loops of 2, 2 and 16 trips");
  for (const UOp range : ranges) kernel = assign_role(kernel, range, Role::Matrix);
  const auto steps = [&](UOp nest) {
    const auto is_its_step = [&](UOp fold) {
      return std::ranges::count(fold.bound_ranges(), range_id(ranges[2]), range_id) > 0 &&
             matrix_step(nest, fold);
    };
    return std::ranges::count(nest.bound_ranges(), range_id(ranges[0]), range_id) > 0 &&
           std::ranges::any_of(find_all(nest, Op::Fold), is_its_step);
  };
  require(std::ranges::any_of(find_all(kernel, Op::End), steps),
          "the loops do not make a product of halves whose rows and columns lie over 8 by 4 lanes");
  return kernel;
}

UOp edited(UOp kernel, const Action& action, const UOps& ranges, PassContext& context) {
  const Licences licences = context.licences();
  require(is_offered(action.kind, context.target(), licences),
          "the target or the math mode does not allow it");
  if (action.kind == Kind::TensorCore) return checked_tensor_core(kernel, ranges);
  if (action.kind == Kind::Stage) return checked_stage(kernel, value_at(kernel, action.amount), ranges);
  if (action.kind == Kind::Swizzle)
    return swizzle_stage(kernel, checked_tile(value_at(kernel, action.amount)));
  if (action.kind == Kind::Pad) return pad_stage(kernel, checked_tile(value_at(kernel, action.amount)));
  if (action.kind == Kind::Prefetch) return checked_prefetch(kernel, ranges, context);
  require(!ranges.empty(), "it names no loop");
  UOps binders;
  for (const UOp range : ranges) std::ranges::copy(binders_of(kernel, range), std::back_inserter(binders));
  if (action.kind == Kind::Merge) {
    check_merge(binders, ranges);
    return merge_loops(kernel, ranges[0], ranges[1]);
  }
  if (action.kind == Kind::Reorder) {
    check_reorder(binders, ranges, licences);
    return reorder_loops(kernel, ranges);
  }

  require(ranges.size() == 1, "it takes one loop");
  const UOp range = ranges[0];
  const bool folds = binders[0].op() == Op::Fold;
  if (action.kind == Kind::Split) {
    require(is_plain(range) && action.amount >= 1 && action.amount <= kMaxElements,
            "it takes a plain loop and a positive amount");
    return split_loop(kernel, range, action.amount);
  }
  if (action.kind == Kind::Pipeline) return checked_pipeline(kernel, range, action.amount);
  if (action.kind == Kind::Factor) {
    require(folds && range.role() == Role::Serial && binders[0].bound_ranges().size() > 1,
            "it takes a plain loop of a fold that has others");
    check_reorderable(binders, licences);
    return factor_loop(kernel, range);
  }
  if (action.kind == Kind::Peel) {
    require(range.extent() >= 2 && (is_plain(range) || range.role() == Role::Parallel),
            "it takes a real loop");
    const auto leads = [&](UOp binder) { return binder.bound_ranges()[0] == range; };
    require(!folds || std::ranges::all_of(binders, leads), "only a fold's outermost loop can be peeled");
    return peel_loop(kernel, range);
  }

  require(range.role() == Role::Serial, "the loop already has a role");
  require(range.extent() >= 1, "the loop is empty");
  if (action.kind == Kind::Unroll) return assign_role(kernel, range, Role::Unrolled);
  if (action.kind == Kind::Parallelize) return assign_role(kernel, range, Role::Parallel);
  require(range.extent() >= 2, "the loop has one trip");
  check_reorderable(binders, licences);
  if (action.kind != Kind::Vectorize)
    return assign_role(kernel, range, action.kind == Kind::OverLanes ? Role::Lane : Role::Warp);
  require(range.extent() <= (context.target().has_groups() ? kMostLanesInAThread : kMostLanes),
          "the vector would be too long");
  return assign_role(kernel, range, Role::Vector);
}

}  // namespace

bool is_offered(Action::Kind kind, const Target& target, Licences licences) {
  if (kind == Kind::Pipeline) return target.has_async_copies;
  if (kind == Kind::TensorCore)
    return target.has_tensor_cores && licences.has(Licence::Reorder) && licences.has(Licence::Contract);
  return target.has_groups() ||
         (kind != Kind::OverLanes && kind != Kind::OverWarps && kind != Kind::Swizzle && kind != Kind::Pad);
}

std::string format_as(const Action& action) {
  std::string operands = names_value(action.kind) ? fmt::format("value {}", action.amount) : "";
  for (const int64_t id : action.loops) operands += fmt::format("{}r{}", operands.empty() ? "" : ", ", id);
  if (takes_count(action.kind)) operands += fmt::format(", {}", action.amount);
  return fmt::format("{}({})", kActionNames[static_cast<size_t>(action.kind)], operands);
}

UOps stageable_values(UOp kernel) {
  const UOps nodes = nodes_where(toposort(kernel), [](UOp node) {
    return (node.op() == Op::Load || node.op() == Op::Fold) && node.dtype() != DType::Index;
  });
  UOps values = concatenated(nodes, find_all(kernel, Op::Stage));
  for (const UOp node : nodes) {
    const UOp product = node.op() == Op::Fold ? inner_product(node) : UOp();
    if (product && product.op() != Op::Fold) values.push_back(product);
  }
  for (const UOp store : find_all(kernel, Op::Store)) {
    if (is_result(store[0][0]) && has_flag(store[1].op(), Elementwise)) values.push_back(store[1]);
  }
  return values;
}

int64_t position_of_value(UOp kernel, UOp value) {
  const UOps values = stageable_values(kernel);
  return std::ranges::find(values, value) - values.begin();
}

bool may_reorder(UOp fold, Licences licences) {
  // A half rounds so coarsely that another order would give a visibly different product.
  return is_associative(combiner(fold.arg_as<ReduceKind>()), fold.dtype()) ||
         (licences.has(Licence::Reorder) && !is_half(fold.dtype()));
}

UOp KernelEditor::range(int64_t id) const {
  const UOps ranges = find_all(kernel_, Op::Range);
  const auto found = std::ranges::find(ranges, id, range_id);
  return found == ranges.end() ? UOp() : *found;
}

UOp KernelEditor::binder(int64_t id) const {
  const UOps binders = binders_of(kernel_, range(id));
  return binders.empty() ? UOp() : binders[0];
}

std::optional<std::string> KernelEditor::try_apply(const Action& action,
                                                   const std::function<bool(UOp)>& wanted) {
  try {
    UOps ranges;
    for (const int64_t id : action.loops) ranges.push_back(range(id));
    require(std::ranges::count(ranges, UOp()) == 0, "there is no such loop");
    const UOp result = edited(kernel_, action, ranges, context_);
    check_roles(result, context_.target());
    require(!wanted || wanted(result), "the result is not wanted");
    context_.notify(&Observer::action_applied, kernel_, action, result);
    kernel_ = context_.checked(format_as(action), context_.simplify(result), Stage::Kernel);
  } catch (const IllegalAction& refusal) {
    return refusal.what();
  }
  applied_.push_back(action);
  return std::nullopt;
}

void KernelEditor::apply(const Action& action) {
  if (const auto refusal = try_apply(action)) fail<InternalError>("cannot {}: {}", action, *refusal);
}

int64_t KernelEditor::split(int64_t id, int64_t amount) {
  const int64_t inner = range_id(FreshIds(kernel_).range(amount));
  apply({Kind::Split, {id}, amount});
  return inner;
}

}  // namespace tenet
