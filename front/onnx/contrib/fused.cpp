// The operators into which ONNX Runtime fuses standard ones, other than attention.

#include "front/onnx/layers/window.h"
#include "front/onnx/operator.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr double kFusedEpsilon = 1e-12;

UOp plus_optional(UOp x, UOp addend) { return addend ? add(x, addend) : x; }

UOp fused_conv(const Call& call) {
  const UOp total = plus_optional(
      call.as("Conv", {call.value(0), call.value(1), call.value(2)}, call.node.attributes), call.optional(3));
  const std::string activation = call.text("activation", "Identity");
  const auto parameters =
      call.attribute<std::vector<float>>("activation_params").value_or(std::vector<float>());
  const Names names = activation == "Clip"          ? Names{"min", "max"}
                      : activation == "HardSigmoid" ? Names{"alpha", "beta"}
                      : activation == "LeakyRelu"   ? Names{"alpha"}
                                                    : Names();
  if (parameters.size() < names.size()) fail("{} needs {} `activation_params`", activation, names.size());
  Attributes attributes;
  for (const std::string& name : names) attributes.emplace(name, parameters[attributes.size()]);
  return call.as(activation, {total}, attributes);
}

UOp fused_gemm(const Call& call) {
  constexpr std::string_view kPrefix = "activation_";
  Attributes attributes;
  for (const auto& [name, value] : call.node.attributes) {
    if (name.starts_with(kPrefix)) attributes.emplace(name.substr(kPrefix.size()), value);
  }
  return call.as(call.required<std::string>("activation"),
                 {call.as("Gemm", call.inputs, call.node.attributes)}, attributes);
}

UOp fused_matmul(const Call& call) {
  const auto operand = [&](size_t position, std::string_view letter) {
    UOp x = call[position];
    if (call.flag(fmt::format("transBatch{}", letter))) {
      if (rank(x) < 3 || rank(call[0]) != rank(call[1]))
        fail("`transBatch{}` needs operands of one rank, and at least 3", letter);
      x = move_axis(x, 0, -2);
    }
    return call.flag(fmt::format("trans{}", letter)) && rank(x) > 1 ? swap_axes(x, -2, -1) : x;
  };
  const UOp product = matmul(operand(0, "A"), operand(1, "B"));
  const double alpha = call.real("alpha", 1);
  return alpha == 1 ? product : times(expect_floats(product), alpha);
}

/// The result, the mean and the inverse of the deviation, each over the last axis.
UOps normalized(const Call& call, UOp x, UOp scale, UOp bias, bool centres) {
  const double epsilon = call.real("epsilon", kFusedEpsilon);
  const UOp centre = mean(widen(x), {-1}, true);
  const UOp centred = centres ? subtract(widen(x), centre) : widen(x);
  const UOp deviation = unary(Op::Sqrt, plus(mean(centred * centred, {-1}, true), epsilon));
  return {centres ? layer_norm(x, scale, bias, {rank(x) - 1}, epsilon)
                  : rms_norm(x, scale, {rank(x) - 1}, epsilon),
          centre, reciprocal(deviation)};
}

template <bool kCentres>
UOps skip_normalization(const Call& call) {
  const UOp total = plus_optional(add(call[0], call[1]), call.optional(kCentres ? 4 : 3));
  UOps results = normalized(call, total, call[2], kCentres ? call.optional(3) : UOp(), kCentres);
  results.push_back(total);
  return results;
}

UOps simplified_normalization(const Call& call) {
  const UOp x = widen(stashed(call, call[0]));
  const Ints axes = axis_range(resolve_axis(call.integer("axis", -1), rank(x)), rank(x));
  const UOp deviation = unary(Op::Sqrt, plus(mean(x * x, axes, true), call.real("epsilon", 1e-5)));
  return {call.as("RMSNormalization", call.inputs, call.node.attributes),
          astype(reciprocal(deviation), call.type("stash_type", DType::F32))};
}

UOps embed_normalization(const Call& call) {
  if (rank(call[0]) != 2) fail("the ids must be a matrix, not {}", type_of(call[0]));
  const auto rows = [&](size_t table, size_t ids) {
    call.scope.require_within(call[ids], 0, size_of(call[table], 0));
    return take(call[table], call[ids], 0);
  };
  UOp total = add(rows(2, 0), call.optional(8) ? rows(3, 8) : narrow(call[3], 0, 0, size_of(call[0], 1)));
  if (call.optional(1) || call.optional(4)) total = add(total, rows(4, 1));
  const UOp mask =
      call.optional(7) ? call[7] : broadcast_to_sizes(constant_like(call[0], 0), call[0].sizes());
  return {normalized(call, total, call[5], call[6], true)[0],
          sum(cast(equal(mask, constant_like(mask, 1)), DType::I32), {1}), total};
}

}  // namespace

constexpr OperatorTable kFusedOperators = {
    {"com.microsoft.FusedConv", 4, kWindowAttributes, fused_conv,
     "group activation=Relu|Tanh|Sigmoid|LeakyRelu|Clip|HardSigmoid activation_params"},
    {"com.microsoft.FusedGemm", 3,
     "alpha beta transA transB activation_alpha activation_beta activation_gamma "
     "activation=Elu|HardSigmoid|LeakyRelu|Relu|Selu|Sigmoid|Softplus|Softsign|Tanh|ThresholdedRelu",
     fused_gemm},
    {"com.microsoft.FusedMatMul", 2, "alpha transA transB transBatchA transBatchB", fused_matmul},
    {"com.microsoft.Gelu", 1, "", [](const Call& c) { return gelu(c[0]); }},
    {"com.microsoft.BiasGelu", 2, "", [](const Call& c) { return gelu(add(c[0], c[1])); }},
    {"com.microsoft.FastGelu", 2, "",
     [](const Call& c) { return gelu_tanh(plus_optional(c[0], c.optional(1))); }},
    {"com.microsoft.QuickGelu", 1, "alpha",
     [](const Call& c) { return c[0] * sigmoid(times(c[0], c.real("alpha", 1.702))); }},
    {"com.microsoft.SkipLayerNormalization", 5, "epsilon", skip_normalization<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 4, "epsilon", skip_normalization<false>},
    // ONNX Runtime puts this one in the default domain.
    {"SimplifiedLayerNormalization", 2, "axis epsilon stash_type=TYPE", simplified_normalization},
    {"com.microsoft.EmbedLayerNormalization", 9, "epsilon mask_index_type", embed_normalization},
};

}  // namespace tenet::onnx
