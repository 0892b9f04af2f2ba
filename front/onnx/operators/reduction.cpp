#include <cmath>

#include "front/onnx/operator.h"
#include "front/ops/functions.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/eval/arithmetic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// One of the Reduce operators. `function` keeps the axes that it reduces.
template <UOp (*function)(UOp, const Ints&)>
UOp reducing(const Call& call) {
  const UOp x = call[0];
  Ints axes = distinct_axes(call.ints("axes", 1).value_or(Ints()), rank(x));
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = all_axes(x);
  const UOp result = astype(function(x, axes), x.dtype());
  if (call.flag("keepdims", true) || axes.empty()) return result;
  return squeeze(result, axes);
}

template <ReduceKind kind>
UOp plain(UOp x, const Ints& axes) {
  return reduce(kind, x, axes, true);
}

UOp average(UOp x, const Ints& axes) { return mean(x, axes, true); }
UOp sum_of_squares(UOp x, const Ints& axes) { return sum(widen(x) * widen(x), axes, true); }
UOp norm_1(UOp x, const Ints& axes) { return sum(unary(Op::Abs, x), axes, true); }
UOp norm_2(UOp x, const Ints& axes) {
  return p_norm(widen_to_float(x), 2, [&](UOp squares) { return sum(squares, axes, true); });
}
UOp log_sum(UOp x, const Ints& axes) { return unary(Op::Log, sum(widen_to_float(x), axes, true)); }
UOp log_of_exps(UOp x, const Ints& axes) { return log_sum_exp(widen_to_float(x), axes); }

template <ReduceKind kind>
UOp locating(const Call& call) {
  const UOp x = call[0];
  const int64_t axis = call.integer("axis", 0);
  const bool keepdims = call.flag("keepdims", true);
  if (!call.flag("select_last_index")) return position_of_extreme(kind, x, axis, keepdims);
  const UOp from_end = position_of_extreme(kind, flip(x, axis), axis, keepdims);
  return size_as(call.graph, size_of(x, axis) - 1, DType::I64) - from_end;
}

template <ReduceKind kind>
UOp accumulating(const Call& call) {
  const int64_t axis = call.number(1);
  const auto oriented = [&](UOp x) { return call.flag("reverse") ? flip(x, axis) : x; };
  UOp x = oriented(call[0]);
  if (call.flag("exclusive")) x = shifted(x, axis, 1, call.graph.constant(identity(kind, x.dtype())));
  const bool is_scan =
      kind == ReduceKind::Sum && call.scope.keeps_loop(size_of(x, axis)) && suits_a_scan(x, axis);
  return oriented(is_scan ? cumsum_by_scan(x, axis) : running(kind, x, axis));
}

/// log(exp(a) + exp(b))
UOp log_add_exp(UOp a, UOp b) {
  const UOp is_less = less_than(a, b);
  const UOp high = select(is_less, b, a);
  const UOp low = select(is_less, a, b);
  // The difference of equal infinities would be NaN.
  const UOp are_infinite = equal(a, b) & equal(unary(Op::Abs, a), scalar_like(a, INFINITY));
  return high + ops::log1p(unary(Op::Exp, select(are_infinite, scalar_like(a, 0), low - high)));
}

/// No one shift suits every prefix, so each round merges two ranges of its own, and doubles their length.
UOp running_log_sum_exp(const Call& call) {
  UOp x = widen(expect_floats(call[0]));
  const int64_t axis = call.integer("axis", 0);
  for (int64_t distance = 1; distance < size_of(x, axis).greatest(); distance *= 2)
    x = log_add_exp(x, shifted(x, axis, distance, scalar_like(x, -INFINITY)));
  return astype(x, call[0].dtype());
}

constexpr std::string_view kReduceAttributes = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kArgAttributes = "axis keepdims select_last_index";

}  // namespace

constexpr OperatorTable kReductionOperators = {
    {"ReduceSum", 2, kReduceAttributes, reducing<plain<ReduceKind::Sum>>},
    {"ReduceProd", 2, kReduceAttributes, reducing<plain<ReduceKind::Product>>},
    {"ReduceMax", 2, kReduceAttributes, reducing<plain<ReduceKind::Maximum>>},
    {"ReduceMin", 2, kReduceAttributes, reducing<plain<ReduceKind::Minimum>>},
    {"ReduceMean", 2, kReduceAttributes, reducing<average>},
    {"ReduceSumSquare", 2, kReduceAttributes, reducing<sum_of_squares>},
    {"ReduceL1", 2, kReduceAttributes, reducing<norm_1>},
    {"ReduceL2", 2, kReduceAttributes, reducing<norm_2>},
    {"ReduceLogSum", 2, kReduceAttributes, reducing<log_sum>},
    {"ReduceLogSumExp", 2, kReduceAttributes, reducing<log_of_exps>},
    {"ArgMax", 1, kArgAttributes, locating<ReduceKind::Maximum>},
    {"ArgMin", 1, kArgAttributes, locating<ReduceKind::Minimum>},
    {"CumSum", 2, "exclusive reverse", accumulating<ReduceKind::Sum>},
    {"CumProd", 2, "exclusive reverse", accumulating<ReduceKind::Product>},
    {"LogCumSumExp", 1, "axis", running_log_sum_exp},
};

}  // namespace tenet::onnx
