#include "fuzz/generate/control_flow.h"

#include <algorithm>

#include "fuzz/generate/steps.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::fuzz {
namespace {

constexpr int64_t kMostLoopSteps = 40;

class ControlFlowSteps {
 public:
  explicit ControlFlowSteps(Draft& draft) : draft_(draft), random_(draft.random()) {}

  /// A Scan, or a While that may stop before its rows do.
  UOp over_rows(UOp x) {
    // The judges unroll a loop, and that of gradients does so at every size.
    if (x.shape().empty() || x.shape()[0] > kMostLoopSteps ||
        (draft_.style().is_smooth && !x.sizes()[0].is_fixed()))
      return random_elementwise(draft_, x);
    const bool stops_early = random_.percent(40);
    UOps initial(random_.between(0, 2));
    for (UOp& first : initial) first = draft_.partner(x.dtype(), row_type(x).all_sizes());
    UOps sequences = {x};
    if (random_.percent(30)) sequences.push_back(draft_.partner(x.dtype(), x.sizes()));
    const size_t values = sequences.size();
    sequences.push_back(draft_.leaf(DType::I8, {x.sizes()[0]}));
    if (stops_early) initial.insert(initial.begin(), mostly_true(draft_.leaf(DType::I8, {})));

    ops::LoopBuilder builder(initial, sequences);
    const std::span<const UOp> carried = std::span(builder.carried()).subspan(stops_early ? 1 : 0);
    const UOps all = concatenated(carried, std::span(builder.rows()).first(values));
    ops::Block step;
    if (stops_early) step.results.push_back(mostly_true(deciding(all.back(), builder.rows().back())));
    for (size_t i = 0; i <= carried.size(); ++i) step.results.push_back(mixed(all));
    UOp& row = step.results.back();
    row = random_.percent(25) ? with_own_size(row, builder.rows().back(), step.sizes)
                              : random_step(draft_, row);
    return random_.pick(builder.finish(stops_early ? Op::While : Op::Scan, step).results);
  }

  /// A While with no sequence. No bound on its error is known, so only exact math has one.
  UOp counting(UOp x) {
    if (!draft_.style().is_exact) return over_rows(x);
    const UOp steps = cast(draft_.leaf(DType::U8, {}), DType::I64);
    const UOp other = draft_.partner(x.dtype(), x.sizes());
    const UOp left = floor_mod(steps, 7);
    const auto is_positive = [](UOp n) { return binary(Op::Lt, constant_like(n, 0), n); };
    return ops::while_loop({is_positive(left), left, x}, {}, [&](const UOps& carried, const UOps& /*rows*/) {
      UOp next = mixed({carried[2], other});
      if (random_.percent(30)) next = branch(next);
      return UOps{is_positive(carried[1] + -1), carried[1] + -1, next};
    })[2];
  }

  UOp branch(UOp x) {
    const UOp other = draft_.partner(x.dtype(), x.sizes());
    const UOp condition = less(deciding(x, draft_.leaf(DType::I8, {})), 1);
    const auto side = [&] {
      ops::Block block{{mixed({x, other}), mixed({other, x})}};
      if (random_.percent(20))
        block.results[0] = with_own_size(block.results[0], draft_.leaf(DType::I8, {}), block.sizes);
      return block;
    };
    const ops::Block first = side();
    return random_.pick(ops::branch(condition, first, side(), {x, other}).results);
  }

  /// The start of an axis, up to a size that the program computes.
  UOp computed_prefix(UOp x) {
    if (draft_.style().is_smooth || x.shape().empty()) return branch(x);
    const int64_t axis = random_.below(ops::rank(x));
    const Size size = x.sizes()[axis];
    if (size.greatest() < 1) return branch(x);
    // Within a step, `x` has no value yet.
    const bool is_known = std::ranges::count(draft_.tensors(), x) != 0;
    const UOp marks = draft_.style().is_exact && is_known ? x : draft_.leaf(DType::I8, {size});
    const Size count =
        draft_.computed_size(count_of(marks), random_.percent(80) ? 0 : size.greatest() / 2, size.greatest());
    return ops::narrow(x, axis, 0, smaller(count, size));
  }

 private:
  static UOp total_of(UOp x) {
    return x.shape().empty() ? x : x.graph().make(Op::Reduce, {x}, ReduceArg{ReduceKind::Sum, all_axes(x)});
  }
  static UOp count_of(UOp x) { return total_of(cast(binary(Op::Lt, constant_like(x, 0), x), DType::I64)); }
  static UOp mostly_true(UOp number) {
    return binary(Op::Ne, floor_mod(number, 8), constant_like(number, 1));
  }

  /// A rank-0 integer on which every back end agrees: from `x` if it can be, and else `otherwise`.
  UOp deciding(UOp x, UOp otherwise) {
    return draft_.style().is_exact && random_.percent(50) ? floor_mod(count_of(x), 3) : otherwise;
  }

  /// One of the type of them all.
  UOp mixed(const UOps& all) {
    const DType type = all[0].dtype();
    const UOp some = random_.pick(all);
    const Op op = accepts(Op::Add, type) ? random_.pick({Op::Add, Op::Sub, Op::Max}) : Op::Xor;
    const UOp made = random_.percent(15) ? some : binary(op, some, random_.pick(all));
    return random_.percent(50) ? made : cast(random_elementwise(draft_, made), type);
  }

  /// `x` with zeros beyond a size that its function computes.
  UOp with_own_size(UOp x, UOp number, ComputedSizes& sizes) {
    if (draft_.style().is_smooth || x.shape().empty() || !x.sizes()[0].is_fixed() || x.shape()[0] == 0)
      return x;
    const SizeVar size{draft_.new_size_name(), 0, x.shape()[0]};
    sizes.add(make_measure(size, cast(deciding(x, number), DType::I64)));
    const UOp start = ops::flip(ops::narrow(x, 0, 0, Size(size)), 0);
    return ops::pad(start, ops::widths_on_axis(x, 0, 0, x.sizes()[0] - Size(size)));
  }

  Draft& draft_;
  Random& random_;
};

}  // namespace

UOp random_control_flow(Draft& draft, UOp x) {
  const auto step =
      draft.random().pick_weighted<UOp (ControlFlowSteps::*)(UOp)>({{4, &ControlFlowSteps::over_rows},
                                                                    {1, &ControlFlowSteps::counting},
                                                                    {2, &ControlFlowSteps::branch},
                                                                    {3, &ControlFlowSteps::computed_prefix}});
  return (ControlFlowSteps(draft).*step)(x);
}

}  // namespace tenet::fuzz
