#include "front/onnx/operator.h"

#include "ir/evaluator.h"
#include "ir/traverse.h"

namespace tenet::onnx {

UOp Call::operator[](size_t position) const {
  if (!optional(position)) fail("input {} is missing", position);
  return inputs[position];
}

const UOps& Call::all() const {
  for (size_t position = 0; position < std::max<size_t>(inputs.size(), 1); ++position) (*this)[position];
  return inputs;
}

Array Call::value(size_t position) const {
  const UOp tensor = (*this)[position];
  for (const UOp param : find_all(tensor, Op::Param)) {
    const std::string& name = param.arg_as<ParamArg>().name;
    if (!supplied.contains(name))
      fail("what it builds depends on the values of input {:?}: give that input", name);
  }
  return evaluate_tensor(tensor, supplied);
}

Ints Call::ints(size_t position) const {
  const TensorType type = type_of((*this)[position]);
  // These lists have an entry for each axis or output, so a long one is a mistake, and may be endless.
  constexpr int64_t kLongest = 1 << 16;
  if (!is_signed(type.dtype) || element_count(type.shape) > kLongest) {
    fail("input {} must be a short list of signed integers, not {}", position, type);
  }
  const Array array = value(position);
  Ints values;
  for (int64_t i = 0; i < array.size(); ++i) values.push_back(static_cast<int64_t>(array.at(i).as_int()));
  return values;
}

Scalar Call::scalar(size_t position) const {
  const TensorType type = type_of((*this)[position]);
  if (element_count(type.shape) != 1) fail("input {} must be one value, not {}", position, type);
  return value(position).at(0);
}

std::optional<Ints> Call::ints(std::string_view name, size_t position) const {
  if (!optional(position)) return attribute<Ints>(name);
  if (node.attributes.contains(name)) fail("`{}` is given both as an attribute and as an input", name);
  return ints(position);
}

int64_t Call::integer(std::string_view name, int64_t otherwise) const {
  return attribute<int64_t>(name).value_or(otherwise);
}

double Call::real(std::string_view name, double otherwise) const {
  return attribute<float>(name).value_or(static_cast<float>(otherwise));
}

std::string Call::text(std::string_view name, std::string_view otherwise) const {
  return attribute<std::string>(name).value_or(std::string(otherwise));
}

const std::map<std::string_view, const Operator*>& operators() {
  static const auto table = [] {
    std::map<std::string_view, const Operator*> by_name;
    for (const auto topic :
         {elementwise_operators(), shape_operators(), reduction_operators(), neural_operators()}) {
      for (const Operator& row : topic) by_name.emplace(row.name, &row);
    }
    return by_name;
  }();
  return table;
}

}  // namespace tenet::onnx
