#include <algorithm>
#include <array>

#include "front/onnx/export.h"
#include "front/onnx/proto.h"
#include "front/optimizer/candidates.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::optimizer {
namespace {

using namespace ops;

/// Adds a list that is an attribute before the opset `since`, and an input from then on.
Candidate with_list(Candidate node, const char* name, const Ints& list, int64_t since,
                    const Surroundings& around) {
  if (around.importer.opset() < since) {
    node.attributes[name] = list;
  } else {
    node.inputs.push_back(int_vector(around.importer.graph(), list));
  }
  return node;
}

void add_elementwise(UOp tensor, const Surroundings& around, Candidates& found) {
  Candidate node{std::string(onnx::elementwise_operator(tensor.op(), tensor.sources().back().dtype()))};
  if (tensor.op() == Op::Cast) node.attributes["to"] = int64_t{onnx::data_type_of(tensor.dtype())};
  node.inputs.assign(tensor.sources().begin(), tensor.sources().end());
  // Some operand must still give the result its size on each axis, and the import tells whether one does.
  Candidate lean = node;
  for (UOp& input : lean.inputs) input = around.before_broadcast(input);
  found.push_back(lean);
  if (lean.inputs != node.inputs) found.push_back(node);
}

/// The axes of `longer`, all of size 1, without which it is `shorter`.
std::optional<Ints> added_axes(const Sizes& shorter, const Sizes& longer) {
  Ints added;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && shorter[matched] == longer[axis]) {
      ++matched;
    } else if (longer[axis] == 1) {
      added.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() && !added.empty() ? std::optional(added) : std::nullopt;
}

/// The sizes as a tensor that the model already computes, or null.
UOp computed_shape(UOp tensor, const Surroundings& around) {
  const UOp shape =
      around.normal_form(onnx::tensor_of_sizes(tensor.graph(), DType::I64, {rank(tensor)}, tensor.sizes()));
  return tensor.is_symbolic() && around.is_available(shape) ? shape : UOp();
}

void add_reduction(UOp reduction, bool keeps_axes, const Surroundings& around, Candidates& found) {
  constexpr std::array kOperators = {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"};
  const auto& [kind, axes] = reduction.arg_as<ReduceArg>();
  const Candidate node{
      kOperators.at(static_cast<size_t>(kind)), {reduction[0]}, {{"keepdims", int64_t{keeps_axes}}}};
  found.push_back(with_list(node, "axes", axes, kind == ReduceKind::Sum ? 13 : 18, around));
}

void add_reshape(UOp tensor, const Surroundings& around, Candidates& found) {
  const UOp x = tensor[0];
  if (x.op() == Op::Reduce) add_reduction(x, true, around, found);
  if (std::optional<Candidate> node = constant_reshape(x, tensor.sizes())) found.push_back(*node);
  if (const std::optional<Ints> axes = added_axes(x.sizes(), tensor.sizes()))
    found.push_back(with_list({"Unsqueeze", {x}}, "axes", *axes, 13, around));
  if (const std::optional<Ints> axes = added_axes(tensor.sizes(), x.sizes()))
    found.push_back(with_list({"Squeeze", {x}}, "axes", *axes, 13, around));
  if (const UOp shape = computed_shape(tensor, around)) {
    found.push_back({"Reshape", {x, shape}});
    found.push_back({"Reshape", {x, shape}, {{"allowzero", int64_t{1}}}});
  }
}

void add_expand(UOp tensor, const Surroundings& around, Candidates& found) {
  Sizes sizes = tensor.sizes();
  for (int64_t axis = 0; axis < rank(tensor); ++axis) {
    if (sizes[axis] == size_of(tensor[0], axis)) sizes[axis] = 1;
  }
  const UOp shape =
      all_fixed(sizes) ? int_vector(tensor.graph(), bounds_of(sizes)) : computed_shape(tensor, around);
  if (shape) found.push_back({"Expand", {around.before_broadcast(tensor[0]), shape}});
}

void add_slice(UOp tensor, const Surroundings& around, Candidates& found) {
  const UOp x = tensor[0];
  Ints starts;
  Ints ends;
  Ints axes;
  for (const int64_t axis : all_axes(x)) {
    const Size length = size_of(x, axis);
    const Size start = size_lists(tensor)[0][axis];
    const Size end = start + size_of(tensor, axis);
    if (start == 0 && end == length) continue;
    const auto place = [&](const Size& at) { return (at.is_fixed() ? at : at - length).constant(); };
    starts.push_back(place(start));
    ends.push_back(end == length ? INT64_MAX : place(end));
    axes.push_back(axis);
  }
  Candidate node = with_list({"Slice", {x}}, "starts", starts, 10, around);
  found.push_back(with_list(with_list(node, "ends", ends, 10, around), "axes", axes, 10, around));
}

Candidate reversal(UOp tensor) {
  Ints axes = all_axes(tensor);
  std::erase_if(axes, [&](int64_t axis) { return tensor.arg_as<Ints>()[axis] == 0; });
  const auto each = [&](int64_t value) { return int_vector(tensor.graph(), Ints(axes.size(), value)); };
  return {"Slice", {tensor[0], each(-1), each(INT64_MIN), int_vector(tensor.graph(), axes), each(-1)}};
}

void add_concat(UOp tensor, Candidates& found) {
  constexpr size_t kMostParts = 256;
  const NamedArg& call = tensor.arg_as<NamedArg>();
  Candidate node{"Concat", {}, {{"axis", call.attributes[0][0]}}};
  for (UOps pending = {tensor}; !pending.empty();) {
    const UOp part = pending.back();
    pending.pop_back();
    if (part.op() != Op::Named || part.arg_as<NamedArg>() != call) {
      node.inputs.push_back(part);
    } else if (node.inputs.size() + pending.size() < kMostParts) {
      pending.insert(pending.end(), {part[1], part[0]});
    } else {
      return;
    }
  }
  found.push_back(node);
}

void add_named(UOp tensor, const Surroundings& around, Candidates& found) {
  const auto& [name, attributes] = tensor.arg_as<NamedArg>();
  const auto number = [&](size_t operand) {
    return tensor[operand].is_const() ? static_cast<float>(tensor[operand].value().as_double()) : 0.0F;
  };
  if (name == "softplus") found.push_back({"Softplus", {tensor[0]}});
  if (name == "prelu") found.push_back({"PRelu", {tensor[0], around.before_broadcast(tensor[1], 1)}});
  if (name == "leaky_relu" && is_float(tensor.dtype()))
    found.push_back({"LeakyRelu", {tensor[0]}, {{"alpha", number(1)}}});
  if (name == "elu") found.push_back({"Elu", {tensor[0]}, {{"alpha", number(1)}}});
  if (name == "hard_sigmoid")
    found.push_back({"HardSigmoid", {tensor[0]}, {{"alpha", number(1)}, {"beta", number(2)}}});
  if (name == "log_softmax") found.push_back({"LogSoftmax", {tensor[0]}, {{"axis", attributes[0][0]}}});
  if (name == "concat") add_concat(tensor, found);
  if (name == "relu") found.push_back({"Relu", {tensor[0]}});
  if (name == "clip") found.push_back({"Clip", {tensor[0], tensor[1], tensor[2]}});
  if (name == "sigmoid") found.push_back({"Sigmoid", {tensor[0]}});
  if (name == "gelu" && tensor.dtype() != DType::F64) found.push_back({"Gelu", {tensor[0]}});
  if (name == "softmax") found.push_back({"Softmax", {tensor[0]}, {{"axis", attributes[0][0]}}});
  if (name == "transposed")
    found.push_back({"Transpose", {tensor[0]}, {{"perm", swap_axes(tensor[0], -1, -2).arg_as<Ints>()}}});
}

}  // namespace

UOp Surroundings::before_broadcast(UOp x, int64_t least_rank) const {
  if (x.op() == Op::Expand) x = x[0];
  UOp fewer = x;
  while (!is_available(fewer) && rank(fewer) > least_rank && size_of(fewer, 0) == 1)
    fewer = normal_form(squeeze(fewer, {0}));
  return is_available(fewer) || importer.is_constant(x) || (x.op() == Op::Reshape && fewer == x[0]) ? fewer
                                                                                                    : x;
}

std::optional<Candidate> constant_reshape(UOp x, const Sizes& sizes, int64_t open_axis) {
  Ints shape;
  for (const Size& size : sizes) {
    const int64_t axis = std::ssize(shape);
    const bool is_copied = axis < rank(x) && size == size_of(x, axis);
    if (size.is_fixed() || is_copied) {
      shape.push_back(size.is_fixed() ? size.constant() : 0);
    } else if (axis == open_axis || product_of(with_size(sizes, axis, 1)).least() > 0) {
      shape.push_back(-1);
    } else {
      return std::nullopt;
    }
  }
  return Candidate{"Reshape", {x, int_vector(x.graph(), shape)}};
}

void add_primitive_candidates(UOp tensor, const Surroundings& around, Candidates& found) {
  if (has_flag(tensor.op(), Elementwise)) return add_elementwise(tensor, around, found);
  switch (tensor.op()) {
    case Op::Reshape: return add_reshape(tensor, around, found);
    case Op::Expand: return add_expand(tensor, around, found);
    case Op::Permute: return found.push_back({"Transpose", {tensor[0]}, {{"perm", tensor.arg_as<Ints>()}}});
    case Op::Shrink: return add_slice(tensor, around, found);
    case Op::Flip: return found.push_back(reversal(tensor));
    case Op::Reduce: return add_reduction(tensor, false, around, found);
    case Op::Named: return add_named(tensor, around, found);
    case Op::Pad: {
      SizeLists widths = size_lists(tensor);
      widths[0].insert(widths[0].end(), widths[1].begin(), widths[1].end());
      return found.push_back(with_list({"Pad", {tensor[0]}}, "pads", bounds_of(widths[0]), 11, around));
    }
    default: return;
  }
}

}  // namespace tenet::optimizer
