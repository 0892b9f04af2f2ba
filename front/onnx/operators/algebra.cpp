// Matrix products and their kin.

#include "front/ops/algebra.h"
#include "front/onnx/operator.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// From opset 29 on, the first operand may have any rank but 0.
UOp gemm(const Call& call) {
  const auto operand = [&](size_t position, std::string_view transposed) {
    const UOp x = call[position];
    if ((position == 1 && rank(x) != 2) || x.dtype() != call[0].dtype()) {
      fail("input {} must be a matrix of {}, not {}", position, call[0].dtype(), type_of(x));
    }
    return call.flag(transposed) && rank(x) > 1 ? swap_axes(widen(x), -2, -1) : widen(x);
  };
  if (call.opset < 29 && rank(call[0]) > 2) fail("input 0 must be a matrix, not {}", type_of(call[0]));
  const auto scaled = [&](UOp x, std::string_view name) {
    const double factor = call.real(name, 1);
    if (factor == 1) return x;
    if (!is_float(x.dtype())) fail("`{}` is supported on floats only", name);
    return multiply(x, scalar_like(x, factor));
  };
  UOp rows = operand(0, "transA");
  // Earlier opsets have no vectors here, and ONNX Runtime takes one as a row.
  if (call.opset < 29 && rank(rows) == 1) rows = unsqueeze(rows, {call.flag("transA") ? 1 : 0});
  UOp result = scaled(matmul(rows, operand(1, "transB")), "alpha");
  if (call.optional(2) && call.real("beta", 1) != 0) {
    result = result + broadcast_to_sizes(scaled(widen(call[2]), "beta"), result.sizes());
  }
  return astype(result, call[0].dtype());
}

/// Each row times the matrix of each group that it selects.
UOp grouped_matmul(const Call& call) {
  if (rank(call[0]) != 2 || rank(call[1]) != 3 || rank(call[2]) != 2 || !is_signed(call[2].dtype()) ||
      call[0].dtype() != call[1].dtype() || size_of(call[2], 0) != size_of(call[0], 0))
    fail("the weights {} and groups {} do not suit {}", type_of(call[1]), type_of(call[2]), type_of(call[0]));
  const UOp weights = call.flag("transB") ? swap_axes(call[1], 1, 2) : call[1];
  call.scope.require_within(call[2], 0, size_of(weights, 0));
  UOp result = squeeze(matmul(unsqueeze(widen(call[0]), {1, 2}), widen(take(weights, call[2], 0))), {2});
  if (call.optional(3)) {
    if (call[3].sizes() != Sizes{size_of(weights, 0), size_of(weights, 2)})
      fail("the bias {} does not suit the weights {}", type_of(call[3]), type_of(call[1]));
    result = result + widen(take(call[3], call[2], 0));
  }
  return astype(result, call[0].dtype());
}

}  // namespace

constexpr OperatorTable kAlgebraOperators = {
    {"MatMul", 2, "", [](const Call& c) { return matmul(c[0], c[1]); }},
    {"Gemm", 3, "alpha beta transA transB broadcast<7", gemm},
    {"GroupedMatMul", 4, "transB", grouped_matmul},
    {"Einsum", kVariadic, "equation",
     [](const Call& c) { return einsum(c.required<std::string>("equation"), c.all()); }},
    {"Det", 1, "", [](const Call& c) { return determinant(c[0]); }},
};

}  // namespace tenet::onnx
