// The layers of networks, with their weights, and their quantised forms.

#include <algorithm>
#include <cmath>

#include "fuzz/models/proposal.h"

namespace tenet::fuzz {
namespace {

int64_t any_width(NodeProposal& p) {
  return p.draft.random_shape(1)[0] % 33 + (p.random.percent(10) ? 1 : 0);
}
int64_t features(NodeProposal& p) { return std::max<int64_t>(any_width(p), 1); }

int64_t any_divisor(NodeProposal& p, int64_t size) {
  int64_t divisor = p.random.between(1, size);
  while (size % divisor != 0) --divisor;
  return divisor;
}

/// Keeps the results of a product about as large as its input.
double scale_for(int64_t terms) { return 1.5 / std::sqrt(terms); }

/// Sets the attributes of a window over the spatial axes, and gives its sizes. Every window overlaps the
/// input.
Ints window(NodeProposal& p, bool may_pad_itself = true) {
  const int64_t count = p.rank() - 2;
  const bool pads_itself = may_pad_itself && p.random.percent(15);
  const bool is_dilated = p.has("dilations") && !pads_itself && p.random.percent(15);
  const Ints dilations = p.numbers(count, 1, is_dilated ? 2 : 1);
  const bool is_square = p.random.percent(60);
  Ints sizes = p.numbers(count, 1, 3);
  Ints strides = p.numbers(count, 1, p.random.percent(40) ? 3 : 1);
  Ints pads(2 * count);
  const bool is_padded = p.random.percent(55);
  for (int64_t axis = 0; axis < count; ++axis) {
    sizes[axis] = std::min(sizes[is_square ? 0 : axis], (p.shape[axis + 2] - 1) / dilations[axis] + 1);
    if (pads_itself) strides[axis] = std::min(strides[axis], sizes[axis]);
    for (const int64_t side : {axis, axis + count})
      pads[side] = !is_padded ? 0 : is_square ? sizes[axis] / 2 : p.random.below(sizes[axis]);
  }
  if (is_dilated) p.set("dilations", dilations);
  if (strides != Ints(count, 1) || p.random.percent(50)) p.set("strides", strides);
  if (pads_itself) p.set("auto_pad", p.random.pick<std::string>({"SAME_UPPER", "SAME_LOWER", "VALID"}));
  if (!pads_itself && (is_padded || p.random.percent(50))) p.set("pads", pads);
  if (p.node.type.ends_with("Pool") || p.random.percent(60)) p.set("kernel_shape", sizes);
  return sizes;
}

/// The shape of a convolution's weights.
Shape filters(NodeProposal& p) {
  Shape sizes = window(p);
  const int64_t groups = p.random.percent(65)   ? 1
                         : p.random.percent(50) ? p.shape[1]
                                                : any_divisor(p, p.shape[1]);
  if (groups != 1 || p.random.percent(30)) p.set("group", groups);
  sizes.insert(sizes.begin(),
               {groups == 1 ? features(p) : groups * p.random.between(1, 2), p.shape[1] / groups});
  return sizes;
}

void convolution(NodeProposal& p) {
  const Shape sizes = filters(p);
  p.weights(1, sizes, Spread::Normal, scale_for(element_count(sizes) / sizes[0]));
  if (p.random.percent(60)) p.weights(2, {sizes[0]});
}

void transposed_convolution(NodeProposal& p) {
  Shape sizes = window(p, false);
  const int64_t groups = p.random.percent(75) ? 1 : any_divisor(p, p.shape[1]);
  p.set("group", groups);
  sizes.insert(sizes.begin(), {p.shape[1], p.random.between(1, 4)});
  p.weights(1, sizes, Spread::Normal, scale_for(p.shape[1]));
  if (p.random.percent(60)) p.weights(2, {sizes[1] * groups});
  if (const auto strides = p.node.attributes.find("strides");
      strides != p.node.attributes.end() && p.random.percent(40)) {
    Ints extra = std::get<Ints>(strides->second);
    for (int64_t& size : extra) size = p.random.below(size);
    p.set("output_padding", extra);
  }
}

void pooling(NodeProposal& p) {
  window(p);
  // Opsets before 22 disagree with their runtimes about a last window that starts in the padding.
  if (!p.node.attributes.contains("auto_pad") && p.draft.opset() >= 22) p.flag("ceil_mode");
  if (p.node.type == "LpPool") p.set("p", p.random.between(1, 3));
}

void channel_normalization(NodeProposal& p) {
  if (p.node.type == "GroupNormalization") {
    if (p.draft.opset() < 21) fail("its earlier form was withdrawn");
    p.set("num_groups", any_divisor(p, p.shape[1]));
  }
  const size_t count = p.node.type == "BatchNormalization" ? 4 : 2;
  for (size_t position = 1; position <= count; ++position)
    p.weights(position, {p.shape[1]}, position == 4 ? Spread::Positive : Spread::Normal);
}

void layer_normalization(NodeProposal& p) {
  const int64_t axis = p.random.percent(70) ? p.rank() - 1 : p.any_axis();
  if (axis != p.rank() - 1 || p.random.percent(70)) p.set("axis", p.spelled(axis, p.rank()));
  const Shape sizes(p.shape.begin() + axis, p.shape.end());
  p.weights(1, sizes);
  if (p.signature.inputs.size() > 2 && p.random.percent(75)) p.weights(2, sizes);
}

Shape matrix_after(NodeProposal& p) {
  const int64_t form = p.random.below(10);
  if (form == 0) return {p.shape.back()};
  Shape sizes = {p.shape.back(), features(p)};
  if (form < 4 && p.rank() > 2) sizes.insert(sizes.begin(), p.shape.begin(), p.shape.end() - 2);
  if (form == 1 && p.rank() > 2) sizes[0] = 1;
  return sizes;
}

void gemm(NodeProposal& p) {
  const bool is_transposed = p.flag("transA");
  const int64_t depth = p.shape[is_transposed ? 0 : 1];
  const int64_t columns = features(p);
  p.weights(1, p.flag("transB") ? Shape{columns, depth} : Shape{depth, columns}, Spread::Normal,
            scale_for(depth));
  const int64_t rows = p.shape[is_transposed ? 1 : 0];
  if (p.draft.opset() < 11 || p.random.percent(75))
    p.weights(2, p.random.pick<Shape>({{columns}, {columns}, {1, columns}, {rows, columns}, {rows, 1}, {}}));
}

void einsum(NodeProposal& p) {
  std::string own("abcde", p.rank());
  std::string other = own.substr(p.random.below(p.rank())) + "z";
  p.random.shuffle(other);
  Shape sizes;
  for (const char letter : other) sizes.push_back(letter == 'z' ? features(p) : p.shape[letter - 'a']);
  const bool has_other = p.random.percent(75);
  if (has_other) p.weights(1, sizes, Spread::Normal, 0.3);
  std::string kept = own + (has_other ? "z" : "");
  std::erase_if(kept, [&](char /*letter*/) { return p.random.percent(30); });
  p.random.shuffle(kept);
  p.set("equation", fmt::format("{}{}->{}", own, has_other ? "," + other : "", kept));
}

/// Its scales are powers of two, so no rounding decides which element is nearest.
void resize(NodeProposal& p) {
  if (p.draft.opset() < 11) fail("it does not yet say where its samples lie");
  Array scales(DType::F32, {p.rank()});
  Ints sizes = p.shape;
  for (int64_t axis = 0; axis < p.rank(); ++axis) {
    const double scale = axis < 2 ? 1 : p.random.pick<double>({2, 2, 4, 1, p.shape[axis] % 4 == 0 ? 0.5 : 2});
    scales.set(axis, Scalar::from_double(DType::F32, scale));
    sizes[axis] = std::llround(static_cast<double>(sizes[axis]) * scale);
  }
  if (p.draft.opset() < 13) p.constant(1, Array(DType::F32, {0}));
  p.draft.opset() >= 13 && p.random.percent(50) ? p.constant(3, integers(sizes)) : p.constant(2, scales);
  const auto mode = p.random.pick<std::string>({"nearest", "nearest", "linear", "linear", "cubic"});
  p.set("mode", mode);
  p.set("coordinate_transformation_mode",
        p.random.pick<std::string>({"half_pixel", "asymmetric", "pytorch_half_pixel",
                                    mode == "nearest" ? "asymmetric" : "align_corners"}));
  if (mode == "nearest")
    p.set("nearest_mode",
          p.random.pick<std::string>({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
}

void grid_sample(NodeProposal& p) {
  p.set("mode", p.random.pick<std::string>({"nearest", p.draft.opset() < 20 ? "bilinear" : "linear"}));
  const Ints sizes = p.numbers(2, 1, 5);
  p.weights(1, {p.shape[0], sizes[0], sizes[1], 2}, Spread::Unit, 1.3);
}

void recurrence(NodeProposal& p) {
  if (p.shape[0] > 6) fail("it has too many steps");
  const int64_t hidden = p.random.between(1, 6);
  const int64_t rows = hidden * (p.node.type == "LSTM" ? 4 : p.node.type == "GRU" ? 3 : 1);
  const auto direction = p.random.pick<std::string>({"forward", "forward", "reverse", "bidirectional"});
  const int64_t count = direction == "bidirectional" ? 2 : 1;
  p.set("hidden_size", hidden);
  p.set("direction", direction);
  p.weights(1, {count, rows, p.shape[2]}, Spread::Unit, scale_for(p.shape[2]));
  p.weights(2, {count, rows, hidden}, Spread::Unit, scale_for(hidden));
  if (p.random.percent(70)) p.weights(3, {count, 2 * rows}, Spread::Unit);
  if (p.random.percent(40)) p.weights(5, {count, p.shape[1], hidden}, Spread::Unit);
  p.node.outputs.resize(p.random.between(1, p.node.type == "LSTM" ? 3 : 2));
}

void attention(NodeProposal& p) {
  const int64_t heads = p.random.percent(70) ? p.shape[1] : any_divisor(p, p.shape[1]);
  const int64_t keys = p.random.percent(60) ? p.shape[2] : p.random.between(1, 6);
  p.partner(1, p.type, {p.shape[0], heads, keys, p.shape[3]});
  p.partner(2, p.type, {p.shape[0], heads, keys, p.random.percent(70) ? p.shape[3] : features(p)});
  if (p.random.percent(35)) p.weights(3, {p.shape[2], keys}, Spread::Unit);
  if (keys == p.shape[2]) p.flag("is_causal");
  if (p.random.percent(30)) p.set("scale", p.random.pick<float>({0.125F, 0.3F, 1}));
}

void rotary_embedding(NodeProposal& p) {
  if (p.shape[3] % 2 != 0) fail("it needs pairs");
  for (const size_t position : {1, 2})
    p.weights(position, {p.shape[0], p.shape[2], p.shape[3] / 2}, Spread::Unit);
  p.flag("interleaved");
}

DType any_levels(NodeProposal& p) { return p.random.percent(60) ? DType::U8 : DType::I8; }

/// A scale, and after it a zero point.
void quantization(NodeProposal& p, size_t position, DType scales, DType levels, const Shape& sizes = {},
                  double scale = 0.05) {
  // Equal neighbours are what optimisers remove.
  Array steps = p.draft.random_values(scales, sizes, Spread::Positive, scale);
  Array zeros = p.draft.random_values(levels, sizes, Spread::Wide);
  if (sizes.empty() && p.random.percent(60)) {
    steps.set(0, Scalar::from_double(scales, scale));
    zeros.set(0, Scalar::from_int(levels, levels == DType::U8 && p.random.percent(50) ? 128 : 0));
  }
  p.constant(position, steps);
  p.constant(position + 1, zeros);
}

void quantize_or_dequantize(NodeProposal& p) {
  const bool quantizes = p.node.type == "QuantizeLinear";
  if (quantizes ? !is_float(p.type) : byte_size(p.type) != 1) fail("it is seldom used at this type");
  if (is_half(p.type) && !p.has("precision")) fail("the precision of its division is left open");
  Shape sizes;
  if (p.has("axis") && p.rank() > 0 && p.random.percent(25)) {
    const int64_t axis = p.any_axis();
    p.set("axis", p.spelled(axis, p.rank()));
    sizes = {p.shape[axis]};
  }
  quantization(p, 1, quantizes ? p.type : DType::F32, quantizes ? any_levels(p) : p.type, sizes);
}

void integer_product(NodeProposal& p) {
  const bool convolves = p.node.type.find("Conv") != std::string::npos;
  if (convolves ? p.rank() != 4 : p.rank() < 2) fail("it does not take this rank");
  const Shape sizes = convolves ? filters(p) : Shape{p.shape.back(), features(p)};
  // Products of larger levels may saturate in 16 bits, which runtimes accept for their speed.
  const DType levels = p.type == DType::U8 ? any_levels(p) : p.type;
  const Array weights = p.draft.random_values(levels, sizes, Spread::Normal);
  if (!p.node.type.starts_with("QLinear")) {
    p.constant(1, weights);
    if (p.random.percent(60)) p.constant(2, p.draft.random_values(p.type, {}, Spread::Normal));
    if (p.random.percent(40)) p.constant(3, p.draft.random_values(levels, {}, Spread::Normal));
    return;
  }
  quantization(p, 1, DType::F32, p.type);
  p.constant(3, weights);
  p.constant(4, p.draft.random_values(DType::F32, {}, Spread::Positive, 0.05));
  p.constant(5, p.draft.random_values(levels, {}, Spread::Unit));
  quantization(p, 6, DType::F32, p.type);
  if (convolves && p.random.percent(50))
    p.constant(8, p.draft.random_values(DType::I32, {sizes[0]}, Spread::Wide));
}

}  // namespace

constexpr std::initializer_list<Recipe> kLayerRecipes = {
    {"Conv", Takes::Floats, 3, 5, convolution},
    {"ConvTranspose", Takes::Floats, 3, 4, transposed_convolution},
    {"MaxPool AveragePool LpPool", Takes::Floats, 3, 5, pooling},
    {"GlobalMaxPool GlobalAveragePool GlobalLpPool", Takes::Floats, 3, 5},
    {"BatchNormalization", Takes::Floats, 2, 5, channel_normalization},
    {"InstanceNormalization GroupNormalization", Takes::Floats, 3, 5, channel_normalization},
    {"LayerNormalization RMSNormalization", Takes::Floats, 1, 5, layer_normalization},
    {"LRN", Takes::Floats, 4, 4, [](NodeProposal& p) { p.set("size", p.random.pick<int64_t>({1, 3, 5})); }},
    {"MatMul", Takes::Numbers, 1, 5,
     [](NodeProposal& p) { p.weights(1, matrix_after(p), Spread::Normal, scale_for(p.shape.back())); }},
    {"Gemm", Takes::Floats, 2, 2, gemm},
    {"Einsum", Takes::Floats, 1, 4, einsum},
    {"Det", Takes::Floats, 1, 0,
     [](NodeProposal& p) {
       const int64_t size = p.random.between(1, 4);
       p.operand(0, p.draft.input(p.draft.random_values(p.type, {2, size, size}, Spread::Normal)));
     }},
    {"Resize", Takes::Floats, 4, 4, resize},
    {"GridSample", Takes::Floats, 4, 4, grid_sample},
    {"RNN GRU LSTM", Takes::Floats, 3, 3, recurrence},
    {"Attention", Takes::Floats, 4, 4, attention},
    {"RotaryEmbedding", Takes::Floats, 4, 4, rotary_embedding},
    {"QuantizeLinear DequantizeLinear", Takes::Any, 0, 5, quantize_or_dequantize},
    {"DynamicQuantizeLinear", Takes::Floats, 1, 5, [](NodeProposal& p) { p.node.outputs.resize(3); }},
    {"MatMulInteger QLinearMatMul ConvInteger QLinearConv", Takes::Any, 2, 4, integer_product},
};

}  // namespace tenet::fuzz
