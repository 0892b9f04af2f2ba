#include "front/onnx/operator.h"

#include <algorithm>

#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

/// These lists have an entry for each axis or output, so a long one is a mistake, and may be endless.
constexpr int64_t kLongestList = 1 << 16;

Ints fixed_values(const Sizes& values, size_t position) {
  if (const auto open = std::ranges::find_if_not(values, &Size::is_fixed); open != values.end())
    ops::fail_unfixed(*open, fmt::format("input {} must be fixed, not {}", position, to_string(values)));
  return bounds_of(values);
}

UOp short_list(const Call& call, size_t position) {
  const TensorType type = type_of(call[position]);
  if (!is_signed(type.dtype) || element_count(type.shape) > kLongestList)
    fail("input {} must be a short list of signed integers, not {}", position, type);
  return call[position];
}

Values as_values(UOp tensor) { return {tensor}; }
Values as_values(const UOps& tensors) { return {tensors.begin(), tensors.end()}; }
Values as_values(Values values) { return values; }

}  // namespace

Values Operator::results_of(const Call& call) const {
  return std::visit([&](auto builder) { return as_values(builder(call)); }, build);
}

UOp Call::as(const std::string& type, Values operands, Attributes attributes) const {
  const Operation other{
      type, Names(operands.size(), "operand"), {"result"}, std::move(attributes), node.name};
  return tensor_in(
      operators().at(type)->results_of({graph, other, std::move(operands), opset, known, scope})[0]);
}

UOp Call::operator[](size_t position) const {
  if (!optional(position)) fail("input {} is missing", position);
  return optional(position);
}

UOp Call::optional(size_t position) const {
  const bool is_given = position < inputs.size() && !std::holds_alternative<std::monostate>(inputs[position]);
  return is_given ? tensor_in(inputs[position]) : UOp();
}

UOps Call::all() const {
  UOps tensors = {(*this)[0]};
  while (tensors.size() < inputs.size()) tensors.push_back((*this)[tensors.size()]);
  return tensors;
}

UOp Call::positions(size_t position, const Size& size) const {
  const UOp given = (*this)[position];
  if (!is_machine_int(given.dtype())) fail("positions must be integers, not {}", given.dtype());
  scope.require_within(given, size * -1, size);
  return given;
}

bool Call::is_computed(size_t position) const {
  const UOp list = short_list(*this, position);
  return scope.leaves_to_run(list) && !list.is_symbolic() &&
         std::ranges::count(known.known_sizes(list), std::optional<Size>()) != 0;
}

Sizes Call::sizes(size_t position, const DataSizes::Limit& limit) const {
  const UOp list = short_list(*this, position);
  if (!scope.leaves_to_run(list) || list.is_symbolic()) return known.symbolic(list);
  Sizes values;
  for (const std::optional<Size>& value : known.known_sizes(list)) {
    const auto element = [&] {
      const UOp one = element_count(list.shape()) == 1 ? ops::view(list, {})
                                                       : ops::pick(ops::flatten(list), 0, std::ssize(values));
      return ops::astype(one, DType::I64);
    };
    values.push_back(value ? *value : scope.size_from(element(), limit));
  }
  return values;
}

Ints Call::ints(size_t position) const {
  const UOp list = short_list(*this, position);
  return fixed_values(known.is_available(list) ? known.symbolic(list) : sizes(position), position);
}

Scalar Call::scalar(size_t position) const {
  const TensorType type = type_of((*this)[position]);
  if (element_count(type.shape) != 1) fail("input {} must be one value, not {}", position, type);
  return known.fixed((*this)[position]).at(0);
}

int64_t Call::number(size_t position) const {
  const Ints values = ints(position);
  if (values.size() != 1) fail("input {} must be one value, not {}", position, to_string(values));
  return values.front();
}

std::vector<double> Call::reals(size_t position) const {
  const TensorType type = type_of((*this)[position]);
  if (!is_float(type.dtype) || element_count(type.shape) > kLongestList)
    fail("input {} must be a short list of floats, not {}", position, type);
  const Array array = known.fixed((*this)[position]);
  std::vector<double> values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = array.at(i).as_double();
  return values;
}

std::optional<Sizes> Call::sizes(std::string_view name, size_t position) const {
  if (optional(position) && !node.attributes.contains(name)) return sizes(position);
  const std::optional<Ints> values = ints(name, position);
  return values ? std::optional(sizes_of(*values)) : std::nullopt;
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

DType Call::type(std::string_view name, DType otherwise) const {
  return dtype_of(integer(name, 0)).value_or(otherwise);
}

Ints distinct_axes(const Ints& axes, int64_t rank) {
  std::set<int64_t> distinct;
  for (const int64_t axis : axes) distinct.insert(ops::resolve_axis(axis, rank));
  return {distinct.begin(), distinct.end()};
}

UOp stashed(const Call& call, UOp x) {
  const bool in_f64 = is_float(x.dtype()) && call.type("stash_type", DType::F32) == DType::F64;
  return in_f64 ? ops::astype(x, DType::F64) : ops::widen(x);
}

const std::map<std::string_view, const Operator*>& operators() {
  static const auto table = [] {
    std::map<std::string_view, const Operator*> by_name;
    for (const auto topic :
         {kElementwiseOperators, kCreationOperators,     kShapeOperators,          kIndexingOperators,
          kSelectionOperators,   kReductionOperators,    kAlgebraOperators,        kConvolutionOperators,
          kNeuralOperators,      kRecurrentOperators,    kResizeOperators,         kSamplingOperators,
          kSignalOperators,      kQuantizationOperators, kRandomOperators,         kControlOperators,
          kSequenceOperators,    kAttentionOperators,    kPackingOperators,        kRetiredOperators,
          kDefinedOperators,     kFusedOperators,        kFusedAttentionOperators, kSuppressionOperators}) {
      for (const Operator& row : topic) by_name.emplace(row.name, &row);
    }
    return by_name;
  }();
  return table;
}

}  // namespace tenet::onnx
