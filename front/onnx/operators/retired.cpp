// Experimental operators that ONNX has since dropped. Early converters wrote them, and the recurrent layers
// still name two as activations.

#include "front/onnx/layers/window.h"
#include "front/ops/neural.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOp hyperbolic_tangent(UOp x) { return unary(Op::Tanh, x); }

/// `alpha * function(beta * x)`
template <UOp (*function)(UOp)>
UOp stretched(const Call& call) {
  return times(function(times(expect_floats(call[0]), call.required<float>("beta"))),
               call.required<float>("alpha"));
}

UOp scaled_image(const Call& call) {
  const UOp scaled = times(expect_floats(call[0]), call.real("scale", 1));
  const auto bias = call.attribute<std::vector<float>>("bias");
  if (!bias) return scaled;
  const std::vector<double> values(bias->begin(), bias->end());
  return add(scaled, per_channel(real_vector(call.graph, scaled.dtype(), values), scaled));
}

/// `border` is left, top, right and bottom. `scale` is a height and a width, which replace the last two.
UOp cropped_image(const Call& call) {
  UOp x = call[0];
  if (rank(x) != 4) fail("it needs an image of 4 axes, not {}", type_of(x));
  const Ints border = checked_list("border", call.required<Ints>("border"), 4, 0);
  const std::optional<Ints> kept = call.attribute<Ints>("scale");
  for (const int64_t i : {0, 1}) {
    const Size length = kept ? Size(checked_list("scale", *kept, 2, 0)[i])
                             : size_of(x, 2 + i) - border[1 - i] - border[3 - i];
    x = narrow(x, 2 + i, border[1 - i], length);
  }
  return x;
}

}  // namespace

constexpr OperatorTable kRetiredOperators = {
    {"Affine", 1, "alpha beta",
     [](const Call& c) { return plus(times(expect_floats(c[0]), c.real("alpha", 1)), c.real("beta", 0)); }},
    {"Scale", 1, "scale", [](const Call& c) { return times(expect_floats(c[0]), c.real("scale", 1)); }},
    {"ScaledTanh", 1, "alpha beta", stretched<hyperbolic_tangent>},
    {"ParametricSoftplus", 1, "alpha beta", stretched<softplus>},
    {"ImageScaler", 1, "bias scale", scaled_image},
    {"Crop", 1, "border scale", cropped_image},
};

}  // namespace tenet::onnx
