// Operators on integers that stand for floats.

#include "front/onnx/layers/window.h"
#include "front/onnx/operator.h"
#include "front/ops/neural.h"
#include "front/ops/quantized.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

bool is_single(UOp x) { return product_of(x.sizes()) == 1; }

/// A scale or zero point of QuantizeLinear or DequantizeLinear, laid out to broadcast with the data.
UOp spread(const Call& call, UOp values) {
  const UOp x = call[0];
  if (is_single(values)) return view(values, {});
  const int64_t axis = call.integer("axis", 1);
  const int64_t block = call.integer("block_size", 0);
  if (block == 0 && values.sizes() == Sizes{size_of(x, axis)}) return along_axis(values, axis, rank(x));
  Sizes blocks = x.sizes();
  if (block > 0 && block <= kMaxElements)
    blocks[resolve_axis(axis, rank(x))] = ceil_quotient(size_of(x, axis), block);
  if (block <= 0 || values.sizes() != blocks)
    fail("{} cannot scale {} along axis {}", type_of(values), type_of(x), axis);
  return take(values, floor_div(iota(call.graph, DType::I64, size_of(x, axis)), block), axis);
}

UOp zero_point(const Call& call, size_t position, DType type) {
  return call.optional(position) ? call[position] : call.graph.constant(type, 0);
}

UOp quantize_linear(const Call& call) {
  const UOp scale = astype(spread(call, call[1]), call.type("precision", call[1].dtype()));
  const UOp zero = zero_point(call, 2, call.type("output_dtype", DType::U8));
  if (zero.dtype() != call.type("output_dtype", zero.dtype()))
    fail("`output_dtype` is not the zero point's type");
  return quantize(call[0], scale, spread(call, zero));
}

UOp dequantize_linear(const Call& call) {
  const UOp scale = astype(spread(call, call[1]), call.type("output_dtype", call[1].dtype()));
  return dequantize(call[0], scale, spread(call, zero_point(call, 2, call[0].dtype())));
}

UOps quantize_dynamically(const Call& call) {
  const UOp x = call[0];
  const UOp zero = scalar_like(x, 0);
  const UOp least = minimum(amin(x, all_axes(x)), zero);
  const UOp span = maximum(amax(x, all_axes(x)), zero) - least;
  const UOp scale = select(equal(span, zero), scalar_like(x, 1), span / scalar_like(x, UINT8_MAX));
  const UOp point = quantize(-least, scale, call.graph.constant(DType::U8, 0));
  return {quantize(x, scale, point), scale, point};
}

/// A vector has one value for each row of the left operand of a product, or each output channel of weights.
UOp for_each_of(UOp values, UOp x, int64_t axis) {
  if (is_single(values)) return view(values, {});
  return rank(values) == 1 ? along_axis(values, axis, rank(x)) : values;
}

/// Input `position` less its zero point, which has one value or one for each place along the axis.
UOp operand(const Call& call, size_t position, size_t zero_position, int64_t axis) {
  const UOp x = call[position];
  if (byte_size(x.dtype()) != 1) fail("input {} must hold 8-bit integers, not {}", position, x.dtype());
  const UOp result = centred(x, for_each_of(zero_point(call, zero_position, x.dtype()), x, axis));
  if (result.sizes() != x.sizes()) fail("the zero point is larger than {}", type_of(x));
  return result;
}

/// The sums of a QLinear operator, on the scale of its result. The three scales are combined first.
UOp requantized(const Call& call, UOp sums, int64_t left_axis, int64_t right_axis) {
  const auto scale = [&](size_t position, int64_t axis) {
    return for_each_of(widen(call[position]), sums, axis);
  };
  const UOp factor = divide(multiply(scale(1, left_axis), scale(4, right_axis)), scale(6, left_axis));
  const UOp result = quantize(multiply(cast(sums, factor.dtype()), factor), scalar_like(factor, 1),
                              for_each_of(call[7], sums, left_axis));
  if (result.sizes() != sums.sizes()) fail("a scale or zero point is larger than {}", type_of(sums));
  return result;
}

UOp linear_matmul(const Call& call) {
  return requantized(call, short_matmul(operand(call, 0, 2, -2), operand(call, 3, 5, -1)),
                     rank(call[3]) == 1 ? -1 : -2, -1);
}

UOp integer_convolution(const Call& call, UOp x, UOp weights) {
  return short_convolve(x, weights, filter_window(call, weights), call.integer("group", 1));
}

UOp linear_convolution(const Call& call) {
  UOp sums = integer_convolution(call, operand(call, 0, 2, 1), operand(call, 3, 5, 0));
  if (call.optional(8)) sums = add(sums, per_channel(call[8], sums));
  return requantized(call, sums, 1, 1);
}

}  // namespace

constexpr OperatorTable kQuantizationOperators = {
    // `saturate` concerns the 8-bit floats alone.
    {"QuantizeLinear", 3, "axis block_size output_dtype=TYPE precision=TYPE saturate", quantize_linear},
    {"DequantizeLinear", 3, "axis block_size output_dtype=TYPE", dequantize_linear},
    {"DynamicQuantizeLinear", 1, "", quantize_dynamically},
    {"MatMulInteger", 4, "",
     [](const Call& c) { return short_matmul(operand(c, 0, 2, -2), operand(c, 1, 3, -1)); }},
    {"QLinearMatMul", 8, "", linear_matmul},
    {"ConvInteger", 4, kWindowAttributes,
     [](const Call& c) { return integer_convolution(c, operand(c, 0, 2, 1), operand(c, 1, 3, 0)); }, "group"},
    {"QLinearConv", 9, kWindowAttributes, linear_convolution, "group"},
};

}  // namespace tenet::onnx
