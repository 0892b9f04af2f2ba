// Elementwise operators, reductions, and those that make tensors.

#include "front/onnx/model.h"
#include "fuzz/models/proposal.h"
#include "ir/core/symbolic.h"

namespace tenet::fuzz {
namespace {

void with_partner(NodeProposal& p) {
  const bool was_given = p.node.inputs.size() > 1;
  p.partner(1, p.type, p.draft.shape_beside(p.shape));
  if (!was_given && p.random.percent(25)) std::swap(p.node.inputs[0], p.node.inputs[1]);
}

void with_partners(NodeProposal& p) {
  for (int64_t position = p.random.pick<int64_t>({0, 1, 1, 1, 1, 2, 3}); position > 0; --position)
    p.partner(position, p.type, p.draft.shape_beside(p.shape));
}

void power(NodeProposal& p) {
  if (p.random.percent(30)) return p.weights(1, p.draft.shape_beside(p.shape));
  p.constant(1, Scalar::from_double(p.type, p.random.pick<double>({2, 2, 3, 0.5, -1, -0.5, 1, 0, 4, 1.5})));
}

void remainder(NodeProposal& p) {
  p.weights(1, p.draft.shape_beside(p.shape), p.random.percent(50) ? Spread::Positive : Spread::Normal);
  p.set("fmod", int64_t{is_float(p.type) || p.random.percent(50) ? 1 : 0});
}

void shift(NodeProposal& p) {
  p.weights(1, p.draft.shape_beside(p.shape), Spread::Unit);
  p.set("direction", std::string(p.random.percent(50) ? "LEFT" : "RIGHT"));
}

void clip(NodeProposal& p) {
  std::array bounds{p.draft.random_scalar(p.type), p.draft.random_scalar(p.type)};
  const auto number = [](Scalar x) {
    return is_float(x.dtype()) ? x.as_double() : static_cast<double>(x.as_int());
  };
  if (number(bounds[0]) > number(bounds[1])) std::swap(bounds[0], bounds[1]);
  for (size_t side = 0; side < 2; ++side) {
    if (p.random.percent(15)) continue;
    p.has("min") ? p.set(side == 0 ? "min" : "max", static_cast<float>(number(bounds[side])))
                 : p.constant(side + 1, bounds[side]);
  }
}

DType other_type(NodeProposal& p) {
  using enum DType;
  return p.random.pick({F32, F32, F32, F16, F64, I64, I32, I32, I8, U8, I16, Bool, p.draft.usual_type()});
}

void where(NodeProposal& p) {
  const DType type = p.random.percent(80) ? p.draft.usual_type() : DType::I64;
  for (const size_t position : {1, 2}) p.partner(position, type, p.draft.shape_beside(p.shape));
}

void along_an_axis(NodeProposal& p) {
  if (p.rank() < 2 || p.random.percent(80)) p.set("axis", p.spelled(p.any_axis(), p.rank()));
}

void reduction(NodeProposal& p) {
  if (p.random.percent(85)) return p.list("axes", 1, p.spelled(p.some_axes(), p.rank()));
  // Only these are said to give their input back, rather than a function of each element.
  if (p.node.type == "ReduceSum" || p.node.type == "ReduceMax" || p.node.type == "ReduceMean")
    p.flag("noop_with_empty_axes");
}

void constant_of_shape(NodeProposal& p) {
  p.constant(0, integers(p.draft.random_shape(p.random.between(1, 3))));
  Array value(other_type(p), {1});
  value.set(0, p.draft.random_scalar(value.dtype()));
  if (p.random.percent(80)) p.set("value", value);
}

/// Its steps are exact, so no rounding decides how many there are.
void range(NodeProposal& p) {
  const DType type = p.random.pick({DType::I64, DType::I32, DType::F32});
  const double start = static_cast<double>(p.random.between(-4, 4));
  const double step = p.random.pick<double>({1, 2, 3, -1, -2}) * (is_float(type) ? 0.5 : 1);
  for (const double value : {start, start + step * static_cast<double>(p.random.between(1, 12)), step})
    p.constant(p.node.inputs.size(), Scalar::from_double(type, value));
}

}  // namespace

constexpr std::initializer_list<Recipe> kElementwiseRecipes = {
    {"Relu LeakyRelu Sigmoid Tanh HardSigmoid HardSwish Gelu Softplus Elu"},
    {"Selu Celu Softsign Mish ThresholdedRelu Shrink Erf"},
    {"Exp Log Sqrt Reciprocal"},
    {"Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh"},
    {"Floor Ceil Round"},
    {"IsNaN IsInf"},
    {"Neg Abs Sign", Takes::Numbers},
    {"Identity Dropout Not BitwiseNot Shape Size", Takes::Any},
    {"Add Sub Mul Div", Takes::Numbers, 0, 5, with_partner},
    {"Equal Less LessOrEqual Greater GreaterOrEqual", Takes::Any, 0, 5, with_partner},
    {"And Or Xor BitwiseAnd BitwiseOr BitwiseXor", Takes::Any, 0, 5, with_partner},
    {"Max Min Sum Mean", Takes::Numbers, 0, 5, with_partners},
    {"Pow", Takes::Floats, 0, 5, power},
    {"Mod", Takes::Numbers, 0, 5, remainder},
    {"BitShift", Takes::Any, 0, 5, shift},
    {"PRelu", Takes::Floats, 1, 5,
     [](NodeProposal& p) {
       const Shape slopes = p.draft.shape_beside(p.shape);
       if (element_count(slopes) > element_count(p.shape) ||
           broadcast_sizes(sizes_of(slopes), sizes_of(p.shape)) != sizes_of(p.shape))
         fail("the slopes must broadcast to the input");
       p.weights(1, slopes);
     }},
    {"Clip", Takes::Any, 0, 5, clip},
    {"Cast", Takes::Any, 0, 5, [](NodeProposal& p) { p.set("to", onnx::data_type_number(other_type(p))); }},
    {"CastLike", Takes::Any, 0, 5, [](NodeProposal& p) { p.partner(1, other_type(p), {}); }},
    {"Where", Takes::Any, 0, 5, where},
    {"Softmax LogSoftmax Hardmax LpNormalization", Takes::Floats, 1, 5, along_an_axis},
    {"ArgMax ArgMin", Takes::Numbers, 1, 5, along_an_axis},
    {"ReduceSum ReduceMax ReduceMin", Takes::Numbers, 1, 5, reduction},
    {"ReduceMean ReduceProd ReduceSumSquare ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp", Takes::Floats, 1,
     5, reduction},
    {"CumSum", Takes::Numbers, 1, 5,
     [](NodeProposal& p) { p.constant(1, Scalar::from_int(DType::I64, p.spelled(p.any_axis(), p.rank()))); }},
    {"Constant", Takes::Any, 1, 0,
     [](NodeProposal& p) {
       p.set("value", p.draft.random_values(p.type, p.draft.random_shape(p.random.below(3)), Spread::Normal));
     }},
    {"ConstantOfShape", Takes::Any, 1, 0, constant_of_shape},
    {"Range", Takes::Any, 1, 0, range},
    {"EyeLike", Takes::Numbers, 2, 2, [](NodeProposal& p) { p.set("k", p.random.between(-2, 2)); }},
};

}  // namespace tenet::fuzz
