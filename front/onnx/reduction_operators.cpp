#include "front/onnx/operator.h"
#include "front/ops/elementwise.h"
#include "front/ops/movement.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// One of the Reduce operators. `function` keeps the axes that it reduces.
template <UOp (*function)(UOp, const Ints&)>
UOp reducing(const Call& call) {
  const UOp x = call[0];
  Ints axes = call.ints("axes", 1).value_or(Ints());
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axis_range(0, rank(x));
  const UOp result = astype(function(x, axes), x.dtype());
  if (call.flag("keepdims", true) || axes.empty()) return result;
  return squeeze(result, axes);
}

template <ReduceKind kind>
UOp plain(UOp x, const Ints& axes) {
  return reduce(kind, x, axes, true);
}

/// Integers go through f64 where an operator takes a root or a logarithm.
UOp as_float(UOp x) { return is_float(x.dtype()) ? widen(x) : astype(x, DType::F64); }

UOp average(UOp x, const Ints& axes) { return mean(x, axes, true); }
UOp sum_of_squares(UOp x, const Ints& axes) { return sum(widen(x) * widen(x), axes, true); }
UOp norm_1(UOp x, const Ints& axes) { return sum(unary(Op::Abs, x), axes, true); }
UOp norm_2(UOp x, const Ints& axes) { return unary(Op::Sqrt, sum_of_squares(as_float(x), axes)); }
UOp log_sum(UOp x, const Ints& axes) { return unary(Op::Log, sum(as_float(x), axes, true)); }
UOp log_of_exps(UOp x, const Ints& axes) { return log_sum_exp(as_float(x), axes); }

template <UOp (*position)(UOp, int64_t, bool)>
UOp locating(const Call& call) {
  const UOp x = call[0];
  const int64_t axis = call.integer("axis", 0);
  const bool keepdims = call.flag("keepdims", true);
  if (!call.flag("select_last_index")) return position(x, axis, keepdims);
  const UOp from_end = position(flip(x, axis), axis, keepdims);
  return size_as(call.graph, size_of(x, axis) - 1, DType::I64) - from_end;
}

UOp running_sums(const Call& call) {
  const Ints axes = call.ints(1);
  if (axes.size() != 1) fail("it takes one axis, not {}", to_string(axes));
  const int64_t axis = axes.front();
  const auto oriented = [&](UOp x) { return call.flag("reverse") ? flip(x, axis) : x; };
  UOp x = oriented(call[0]);
  if (call.flag("exclusive")) x = narrow(pad(x, widths_on_axis(x, axis, 1, 0)), axis, 0, size_of(x, axis));
  return oriented(cumsum(x, axis));
}

UOp gemm(const Call& call) {
  const auto operand = [&](size_t position, std::string_view transposed) {
    const UOp x = call[position];
    if (rank(x) != 2 || x.dtype() != call[0].dtype()) {
      fail("input {} must be a matrix of {}, not {}", position, call[0].dtype(), type_of(x));
    }
    return call.flag(transposed) ? swap_axes(widen(x), 0, 1) : widen(x);
  };
  const auto scaled = [&](UOp x, std::string_view name) {
    const double factor = call.real(name, 1);
    if (factor == 1) return x;
    if (!is_float(x.dtype())) fail("`{}` is supported on floats only", name);
    return multiply(x, scalar_like(x, factor));
  };
  UOp result = scaled(matmul(operand(0, "transA"), operand(1, "transB")), "alpha");
  if (call.optional(2) && call.real("beta", 1) != 0) {
    result = result + broadcast_to_sizes(scaled(widen(call[2]), "beta"), result.sizes());
  }
  return astype(result, call[0].dtype());
}

constexpr std::string_view kReduceAttributes = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kArgAttributes = "axis keepdims select_last_index";

constexpr Operator kOperators[] = {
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
    {"ArgMax", 1, kArgAttributes, locating<argmax>},
    {"ArgMin", 1, kArgAttributes, locating<argmin>},
    {"CumSum", 2, "exclusive reverse", running_sums},
    {"MatMul", 2, "", [](const Call& c) { return matmul(c[0], c[1]); }},
    {"Gemm", 3, "alpha beta transA transB", gemm},
};

}  // namespace

std::span<const Operator> reduction_operators() { return kOperators; }

}  // namespace tenet::onnx
