#include "front/models/random_inputs.h"

#include <algorithm>
#include <random>

#include "ir/core/symbolic.h"
#include "ir/program/specialize.h"
#include "support/suggest.h"

namespace tenet {
namespace {

/// It uses the engine's bits alone, since <random>'s distributions differ between standard libraries.
Array random_array(DType dtype, const Shape& shape, uint64_t seed, std::string_view name) {
  std::vector<uint32_t> words = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  for (const unsigned char byte : name) words.push_back(byte);
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937_64 engine(sequence);
  Array array(dtype, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const uint64_t bits = engine();
    array.set(i, is_float(dtype) ? Scalar::from_double(dtype, static_cast<double>(bits >> 11) * 0x1p-52 - 1)
                                 : Scalar::from_bits(dtype, bits >> 63));
  }
  return array;
}

int64_t assume(const SizeVar& size, const RandomInputs& random) {
  const int64_t value = std::max(size.least, std::min<int64_t>(1, size.greatest));
  if (random.on_assumed) random.on_assumed(size.name, value);
  return value;
}

/// The sizes that the flags and the given inputs fix. Where they disagree, binding the inputs says so.
SizeValues known_sizes(std::span<const InputSpec> specs, const Bindings& bindings) {
  SizeValues sizes = bindings.dimensions;
  for (const InputSpec& spec : specs) {
    const auto given = bindings.inputs.find(spec.name);
    if (given == bindings.inputs.end() || !spec.shape) continue;
    const Shape& shape = given->second.shape();
    for (size_t axis = 0; axis < std::min(shape.size(), spec.shape->size()); ++axis) {
      if (const auto* name = std::get_if<std::string>(&(*spec.shape)[axis]))
        sizes.emplace(*name, shape[axis]);
    }
  }
  return sizes;
}

/// Adds the dims that this shape of `param` gives away, through sizes such as `n` or `2 * n + 1`.
void solve_dims(UOp param, const Shape& shape, SizeValues& values) {
  const Sizes sizes = param.sizes();
  for (size_t axis = 0; axis < std::min(shape.size(), sizes.size()); ++axis) {
    const std::vector<Size::Term>& terms = sizes[axis].terms();
    if (terms.size() != 1 || terms[0].factors.size() != 1 || !sizes[axis].is_polynomial()) continue;
    const SizeVar& dim = terms[0].factors[0];
    const int64_t value = (shape[axis] - sizes[axis].constant()) / terms[0].coefficient;
    values.emplace(dim.name, std::clamp(value, dim.least, dim.greatest));
  }
}

SizeValues known_dims(std::span<const DeclaredInput> declared, const Bindings& bindings) {
  SizeValues values = bindings.dimensions;
  for (const DeclaredInput& input : declared) {
    const auto given = bindings.inputs.find(input.name());
    const std::optional<Array> array = given != bindings.inputs.end() ? given->second : input.default_value;
    if (!input.is_dim() && array) solve_dims(input.param, array->shape(), values);
  }
  for (const DeclaredInput& dim : declared) {
    if (!dim.is_dim()) continue;
    if (bindings.inputs.contains(dim.name())) {
      values.merge(bind_sizes(dim.param, bindings.inputs));
    } else if (dim.default_value) {
      values.emplace(dim.name(), dim.default_value->at(0).as_int());
    }
  }
  return values;
}

}  // namespace

void add_random_inputs(std::span<const InputSpec> specs, const RandomInputs& random, Bindings& bindings) {
  SizeValues sizes = known_sizes(specs, bindings);
  for (const InputSpec& spec : specs) {
    // An input of a type that Tenet lacks is left for the importer to name.
    if (spec.optional || spec.dtype == DType::Void || bindings.inputs.contains(spec.name)) continue;
    if (!spec.shape)
      fail("input {:?} cannot be made at random, since the model gives it no shape", spec.name);
    Shape shape;
    for (const Dimension& dimension : *spec.shape) {
      const auto* name = std::get_if<std::string>(&dimension);
      if (name == nullptr) {
        shape.push_back(std::get<int64_t>(dimension));
      } else if (name->empty()) {
        shape.push_back(
            assume({fmt::format("axis {} of {}", shape.size(), shown_name(spec.name)), 1, 1}, random));
      } else {
        const auto range = std::ranges::find(bindings.ranges, *name, &SizeVar::name);
        if (!sizes.contains(*name))
          sizes[*name] = assume(range != bindings.ranges.end() ? *range : SizeVar{*name, 1, 1}, random);
        shape.push_back(sizes.at(*name));
      }
    }
    bindings.inputs.emplace(spec.name, random_array(spec.dtype, shape, random.seed, spec.name));
  }
}

void add_random_inputs(std::span<const DeclaredInput> declared, const RandomInputs& random,
                       Bindings& bindings) {
  SizeValues values = known_dims(declared, bindings);
  for (const DeclaredInput& input : declared) {
    const std::string name = input.name();
    if (input.is_dim()) {
      // It is given as an input is, since a shape need not show it.
      if (!values.contains(name))
        bindings.inputs.emplace(name,
                                size_entry(values[name] = assume(size_variables(input.param)[0], random)));
    } else if (!input.default_value && !is_state(input.param) && !bindings.inputs.contains(name)) {
      const Shape shape = shape_at(input.param.sizes(), values);
      bindings.inputs.emplace(name, random_array(input.param.dtype(), shape, random.seed, name));
    }
  }
}

}  // namespace tenet
