// Operators that are built from the function bodies by which the onnx library defines them.

#include "front/onnx/definitions.h"
#include "front/onnx/operator.h"
#include "front/ops/elementwise.h"

namespace tenet::onnx {
namespace {

Values by_definition(const Call& call) {
  UOps inputs;
  while (inputs.size() < call.inputs.size()) inputs.push_back(call.optional(inputs.size()));
  return call.scope.call(definition_of(call.node, inputs, call.opset), call.node, call.inputs);
}

/// Worked in f32 at least: at 16 bits the sum of a batch's losses overflows long before their mean does.
Values loss_by_definition(const Call& call) {
  Call wide = call;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.optional(i)) wide.inputs[i] = ops::widen(call[i]);
  }
  Values results = by_definition(wide);
  for (Value& result : results) {
    if (UOp* tensor = std::get_if<UOp>(&result)) *tensor = ops::astype(*tensor, call[0].dtype());
  }
  return results;
}

constexpr Operator kDefinedOperators[] = {
    {"ai.onnx.preview.FlexAttention", 3, "prob_mod scale score_mod softmax_precision=TYPE", by_definition},
    {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", by_definition},
    {"NegativeLogLikelihoodLoss", 3, "ignore_index reduction=none|sum|mean", loss_by_definition},
    {"SoftmaxCrossEntropyLoss", 3, "ignore_index reduction=none|sum|mean", loss_by_definition},
    {"CenterCropPad", 2, "axes", by_definition},
};

}  // namespace

std::span<const Operator> defined_operators() { return kDefinedOperators; }

}  // namespace tenet::onnx
