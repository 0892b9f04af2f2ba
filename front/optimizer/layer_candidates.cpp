#include "front/optimizer/candidates.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::optimizer {
namespace {

using namespace ops;

bool calls(UOp node, std::string_view name) {
  return node.op() == Op::Named && node.arg_as<NamedArg>().name == name;
}

UOp unexpanded(UOp x) { return x.op() == Op::Expand ? x[0] : x; }

/// `bias` is null, or is added to the result.
void add_conv(UOp conv, UOp bias, const Surroundings& around, Candidates& found) {
  const std::vector<Ints>& lists = conv.arg_as<NamedArg>().attributes;
  Ints pads = lists[1];
  pads.insert(pads.end(), lists[2].begin(), lists[2].end());
  const Ints kernel(conv[1].shape().begin() + 2, conv[1].shape().end());
  Candidate node{"Conv",
                 {conv[0], conv[1]},
                 {{"kernel_shape", kernel},
                  {"strides", lists[0]},
                  {"pads", pads},
                  {"dilations", lists[3]},
                  {"group", lists[4][0]}}};
  if (bias) {
    const Sizes channels = with_size(Sizes(rank(conv), 1), 1, size_of(conv, 1));
    if (broadcast_sizes(unexpanded(bias).sizes(), channels) != channels) return;
    node.inputs.push_back(around.normal_form(flatten(broadcast_to_sizes(unexpanded(bias), channels))));
  }
  found.push_back(node);
}

void add_pool(UOp pool, Candidates& found) {
  const std::vector<Ints>& lists = pool.arg_as<NamedArg>().attributes;
  const Ints& kernel = lists[0];
  // Runtimes refuse a window that could hold only padding.
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (std::max(lists[2][axis], lists[3][axis]) >= kernel[axis] || lists[4][axis] != 1) return;
  }
  Ints pads = lists[2];
  pads.insert(pads.end(), lists[3].begin(), lists[3].end());
  const bool averages = calls(pool, "sum_pool");
  found.push_back({averages ? "AveragePool" : "MaxPool",
                   {pool[0]},
                   {{"kernel_shape", kernel}, {"strides", lists[1]}, {"pads", pads}}});
  if (averages) found.back().attributes["count_include_pad"] = int64_t{1};
}

void add_product(UOp product, UOp bias, const Surroundings& around, Candidates& found) {
  const bool has_transposes = product[0].op() == Op::Permute || product[1].op() == Op::Permute;
  if (rank(product) == 2 && is_float(product.dtype()) && (bias || has_transposes)) {
    Candidate& node = found.emplace_back("Gemm");
    for (const char* flag : {"transA", "transB"}) {
      const UOp operand = product[node.inputs.size()];
      node.inputs.push_back(operand.op() == Op::Permute ? operand[0] : operand);
      if (operand.op() == Op::Permute) node.attributes[flag] = int64_t{1};
    }
    if (bias) node.inputs.push_back(around.before_broadcast(bias));
  }
  if (bias) return;
  found.push_back(
      {"MatMul", {around.before_broadcast(product[0], 2), around.before_broadcast(product[1], 2)}});
  found.push_back({"MatMul", {product[0], product[1]}});
}

/// Scores with no mask. ONNX's operator takes the root of its scale, which only 1 is sure to survive.
void add_attention(UOp tensor, const Surroundings& around, Candidates& found) {
  if (rank(tensor) != 4 || !calls(tensor[0], "softmax") || !calls(tensor[0][0], "matmul")) return;
  const UOp scores = tensor[0][0];
  const UOps inputs = {scores[0], around.normal_form(swap_axes(scores[1], 2, 3)), tensor[1]};
  const auto is_scaled = [](UOp x) { return x.op() == Op::Mul && x[1].is_const(); };
  if (is_scaled(inputs[0]) && is_scaled(inputs[1])) {
    const double root = inputs[0][1].value().as_double();
    found.push_back(
        {"Attention", {inputs[0][0], inputs[1][0], inputs[2]}, {{"scale", static_cast<float>(root * root)}}});
  }
  found.push_back({"Attention", inputs, {{"scale", 1.0F}}});
}

/// `values / sqrt(mean + epsilon)`, perhaps with a scale and a bias.
void add_normalization(UOp tensor, const Surroundings& around, Candidates& found) {
  const auto peeled = [&](Op op) {
    if (tensor.op() != op || tensor[0].op() != Op::Mul) return UOp();
    const UOp operand = around.before_broadcast(tensor[1], 1);
    tensor = tensor[0];
    return operand;
  };
  const UOp bias = peeled(Op::Add);
  UOp scale = peeled(Op::Mul);
  if (tensor.op() != Op::Mul || tensor.dtype() != DType::F32) return;
  const UOp inverse = unexpanded(tensor[1]);
  if (inverse.op() != Op::Div || inverse[1].op() != Op::Sqrt) return;
  const UOp sum = inverse[1][0];
  if (sum.op() != Op::Add || !sum[1].is_const()) return;
  UOp reduction = sum[0];
  while (reduction.op() == Op::Mul || reduction.op() == Op::Div || reduction.op() == Op::Reshape)
    reduction = reduction[0];
  if (reduction.op() != Op::Reduce || reduction.arg_as<ReduceArg>().axes.empty()) return;

  const int64_t axis = reduction.arg_as<ReduceArg>().axes.front();
  const Sizes all = tensor.sizes();
  if (axis >= std::ssize(all)) return;
  // Runtimes take a scale and a bias only in the shape of the axes that are normalised.
  const Sizes normalized(all.begin() + axis, all.end());
  const auto fitted = [&](UOp x) { return x.shape().empty() ? broadcast_to_sizes(x, normalized) : x; };
  scale = fitted(scale ? scale : scalar_like(tensor, 1));
  if (scale.sizes() != normalized || (bias && fitted(bias).sizes() != normalized)) return;
  const onnx::Attributes attributes = {{"axis", axis - rank(tensor)},
                                       {"epsilon", static_cast<float>(sum[1].value().as_double())}};
  if (tensor[0].op() == Op::Sub) {
    found.push_back({"LayerNormalization", {tensor[0][0], scale}, attributes});
    if (bias) found.back().inputs.push_back(fitted(bias));
  }
  if (!bias) found.push_back({"RMSNormalization", {tensor[0], scale}, attributes});
}

/// An input times a gate that is computed from it.
void add_gated_activations(UOp tensor, Candidates& found) {
  if (tensor.op() != Op::Mul || tensor.dtype() != DType::F32) return;
  const UOp gate = tensor[1];
  if (calls(gate, "hard_sigmoid")) found.push_back({"HardSwish", {tensor[0]}});
  if (gate.op() == Op::Tanh) found.push_back({"Mish", {tensor[0]}});
  if (gate.op() == Op::Add && gate[0].op() == Op::Tanh && tensor[0].op() == Op::Mul)
    found.push_back({"Gelu", {tensor[0][0]}, {{"approximate", std::string("tanh")}}});
}

}  // namespace

void add_layer_candidates(UOp tensor, const Surroundings& around, Candidates& found) {
  const bool has_bias = tensor.op() == Op::Add;
  const UOp product = has_bias ? tensor[0] : tensor;
  if (calls(tensor, "matmul")) add_attention(tensor, around, found);
  if (calls(product, "conv")) add_conv(product, has_bias ? tensor[1] : UOp(), around, found);
  if (calls(product, "matmul")) add_product(product, has_bias ? tensor[1] : UOp(), around, found);
  if (calls(tensor, "max_pool")) add_pool(tensor, found);
  if ((tensor.op() == Op::Div || tensor.op() == Op::Mul) && calls(tensor[0], "sum_pool"))
    add_pool(tensor[0], found);
  add_normalization(tensor, around, found);
  add_gated_activations(tensor, found);
}

}  // namespace tenet::optimizer
