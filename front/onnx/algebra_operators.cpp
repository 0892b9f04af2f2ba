// Matrix products and their kin.

#include "front/onnx/operator.h"
#include "front/ops/algebra.h"
#include "front/ops/elementwise.h"
#include "front/ops/movement.h"
#include "front/ops/reduction.h"

namespace tenet::onnx {
namespace {

using namespace ops;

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

constexpr Operator kAlgebraOperators[] = {
    {"MatMul", 2, "", [](const Call& c) { return matmul(c[0], c[1]); }},
    {"Gemm", 3, "alpha beta transA transB broadcast<7", gemm},
    {"Einsum", kVariadic, "equation",
     [](const Call& c) { return einsum(c.required<std::string>("equation"), c.all()); }},
    {"Det", 1, "", [](const Call& c) { return determinant(c[0]); }},
};

}  // namespace

std::span<const Operator> algebra_operators() { return kAlgebraOperators; }

}  // namespace tenet::onnx
