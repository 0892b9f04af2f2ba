#include "fuzz/models/model_draft.h"

#include <algorithm>
#include <cmath>

#include "fuzz/generate/values.h"

namespace tenet::fuzz {
namespace {

constexpr int64_t kMostNewElements = 2048;

DType float_type_for(Random& random, const ModelFilter& filter) {
  const auto drawn = random.pick_weighted<DType>({{80, DType::F32}, {12, DType::F16}, {8, DType::F64}});
  for (const DType type : {drawn, DType::F32, DType::F16, DType::F64}) {
    if (filter.admits(type)) return type;
  }
  return drawn;
}

double drawn_from(Random& random, Spread spread) {
  const double unit = 2 * random.fraction() - 1;
  switch (spread) {
    case Spread::Normal: return unit + 2 * random.fraction() - 1;
    case Spread::Wide: return 8 * unit;
    case Spread::Unit: return 0.95 * unit;
    case Spread::Positive: return 1.1 + unit;
    case Spread::AboveOne: return 2.1 + unit;
    default: return std::round(3.4 * unit);
  }
}

}  // namespace

ModelDraft::ModelDraft(Random& random, const ModelFilter& filter)
    : random_(random),
      filter_(filter),
      usual_type_(float_type_for(random, filter)),
      has_edge_sizes_(random.percent(45)),
      has_open_axes_(random.percent(30)) {
  model_.opset = random.pick<int64_t>(
      {9, 10, 11, 12, 13, 13, 14, 15, 16, 17, 17, 18, 18, 19, 20, 20, 21, 21, 22, 23, 23});
}

Shape ModelDraft::random_shape(int64_t rank) {
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(has_edge_sizes_ ? random_.pick<int64_t>({1, 1, 2, 2, 3, 4, 5, 7})
                    : axis == 0 && rank >= 3
                        ? random_.pick<int64_t>({1, 1, 2, 4})
                        : random_.pick<int64_t>({3, 4, 6, 8, 8, 12, 14, 16, 17, 32, 64}));
  }
  while (element_count(shape) > kMostNewElements) *std::ranges::max_element(shape) /= 2;
  return shape;
}

Shape ModelDraft::shape_beside(const Shape& shape) {
  Shape other = shape;
  const int64_t form = random_.below(20);
  if (form < 5) return other;
  if (form < 9 || shape.empty()) return form == 8 ? Shape{1} : Shape();
  if (form < 12) return {shape.back()};
  if (form < 16) {
    // One value for each channel.
    for (size_t axis = 0; axis < other.size(); ++axis) other[axis] = axis == 1 ? other[axis] : 1;
    if (form < 14) other.erase(other.begin());
    return other;
  }
  for (int64_t& size : other) size = random_.percent(50) ? 1 : size == 1 && form == 18 ? 3 : size;
  if (form == 19) other.insert(other.begin(), 1);
  return other;
}

Array ModelDraft::random_values(DType type, const Shape& shape, Spread spread, double scale) {
  Array array(type, shape);
  for (int64_t position = 0; position < array.size(); ++position) {
    double value = drawn_from(random_, spread);
    if (type == DType::Bool) value = random_.percent(50) ? 1 : 0;
    if (is_machine_int(type))
      value = std::ceil(value * (byte_size(type) == 1 && spread == Spread::Wide ? 15 : 3));
    if (is_unsigned(type)) value = std::abs(value);
    array.set(position, Scalar::from_double(type, is_float(type) ? value * scale : value));
  }
  return array;
}

Scalar ModelDraft::random_scalar(DType type) {
  if (random_.percent(30)) return random_values(type, {}, Spread::Normal).at(0);
  return Scalar::from_double(type,
                             random_.pick<double>({0, 0, 1, 1, 1, -1, 2, 2, 0.5, -0.5, 3, 6, -2, 0.1, 1e-5}));
}

std::string ModelDraft::input(const Array& values) {
  InputSpec spec = fixed_spec(fmt::format("x{}", model_.inputs.size()), values);
  // Axes of one size get one name, so a name never stands for two sizes.
  for (size_t axis = 0; has_open_axes_ && axis < values.shape().size(); ++axis) {
    if (random_.percent(axis == 0 ? 80 : 15))
      spec.shape.value()[axis] = fmt::format("n{}", values.shape()[axis]);
  }
  values_[spec.name] = inputs_[spec.name] = values;
  return model_.inputs.emplace_back(spec).name;
}

std::string ModelDraft::constant(const Array& values) {
  std::string name = fmt::format("c{}", model_.initializers.size());
  values_[name] = model_.initializers[name] = values;
  return name;
}

std::string ModelDraft::add(onnx::Operation node) {
  node.name = fmt::format("{}{}", node.type, model_.nodes.size());
  for (size_t position = 0; position < node.outputs.size(); ++position)
    node.outputs[position] =
        fmt::format("t{}{}", model_.nodes.size(), position == 0 ? "" : fmt::format("_{}", position));
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();

  onnx::Model alone{.opset = model_.opset, .nodes = {node}};
  Inputs operands;
  bool is_collapsed = false;
  for (const std::string& name : node.inputs) {
    if (name.empty()) continue;
    is_collapsed |= name == node.inputs[0] && has_collapsed(value(name));
    if (model_.initializers.contains(name)) {
      alone.initializers[name] = value(name);
    } else if (operands.emplace(name, value(name)).second) {
      if (!filter_.admits(value(name).dtype())) fail("a type is not admitted");
      alone.inputs.push_back(fixed_spec(name, value(name)));
    }
  }
  const NamedArrays results = node_values(alone, operands);
  for (const std::string& name : node.outputs) {
    if (!filter_.admits(results.at(name).dtype())) fail("a type is not admitted");
  }
  const Array& result = results.at(node.outputs[0]);
  if (!is_collapsed && result.dtype() != DType::Bool && has_collapsed(result) && random_.percent(85))
    fail("its result would hide faults");

  for (const std::string& name : node.inputs) {
    if (inputs_.contains(name) && std::ranges::count(tensors_, name) == 0) tensors_.push_back(name);
  }
  for (const std::string& name : std::views::reverse(node.outputs)) {
    values_[name] = results.at(name);
    tensors_.push_back(name);
  }
  return model_.nodes.emplace_back(std::move(node)).outputs[0];
}

Case ModelDraft::finish(Graph& graph, bool keeps_axes_open) {
  std::set<std::string> read;
  for (const onnx::Operation& node : model_.nodes) read.insert(node.inputs.begin(), node.inputs.end());
  // A fusion must not swallow a value that is used elsewhere.
  const int chance = random_.percent(20) ? 30 : 0;
  for (const onnx::Operation& node : model_.nodes) {
    for (const std::string& name : node.outputs) {
      if (!read.contains(name) || random_.percent(chance)) model_.outputs.push_back(name);
    }
  }
  return model_case(graph, model_, inputs_, keeps_axes_open);
}

}  // namespace tenet::fuzz
