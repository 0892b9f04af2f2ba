// Operators that are built from the function bodies by which the onnx library defines them.

#include "front/onnx/definitions.h"
#include "front/onnx/operator.h"

namespace tenet::onnx {
namespace {

Values by_definition(const Call& call) {
  UOps inputs;
  while (inputs.size() < call.inputs.size()) inputs.push_back(call.optional(inputs.size()));
  return call.scope.call(definition_of(call.node, inputs, call.opset), call.node, call.inputs);
}

constexpr Operator kDefinedOperators[] = {
    {"Attention", 7,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision=TYPE",
     by_definition},
    {"ai.onnx.preview.FlexAttention", 3, "prob_mod scale score_mod softmax_precision=TYPE", by_definition},
    {"LinearAttention", 6, "chunk_size kv_num_heads q_num_heads scale update_rule", by_definition},
    {"CausalConvWithState", 4, "activation", by_definition},
    {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", by_definition},
    {"MeanVarianceNormalization", 1, "axes", by_definition},
    {"NegativeLogLikelihoodLoss", 3, "ignore_index reduction=none|sum|mean", by_definition},
    {"SoftmaxCrossEntropyLoss", 3, "ignore_index reduction=none|sum|mean", by_definition},
    {"CenterCropPad", 2, "axes", by_definition},
    {"BlackmanWindow", 1, "output_datatype=TYPE periodic", by_definition},
    {"HammingWindow", 1, "output_datatype=TYPE periodic", by_definition},
    {"HannWindow", 1, "output_datatype=TYPE periodic", by_definition},
};

}  // namespace

std::span<const Operator> defined_operators() { return kDefinedOperators; }

}  // namespace tenet::onnx
