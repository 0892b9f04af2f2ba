#include "fuzz/generate/values.h"

#include <algorithm>
#include <cmath>

#include "ir/core/computed_sizes.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"

namespace tenet::fuzz {
namespace {

Scalar edge_float(Random& random, DType type) {
  const uint64_t sign = random.percent(50) ? uint64_t{1} << (bit_width(type) - 1) : 0;
  const uint64_t least_normal = uint64_t{1} << fraction_bits(type);
  const uint64_t infinity = Scalar::from_double(type, HUGE_VAL).bits();
  if (random.percent(50)) {
    return Scalar::from_bits(type, sign | random.pick<uint64_t>({0, 0, 1, least_normal - 1, least_normal,
                                                                 infinity - 1, infinity, infinity + 1}));
  }
  // Ties for rounding, and the limits of the integer types and of exp.
  const double value = random.pick({0.5, 1.0, 1.5, 2.0, 2.5, 88.75, 128.0, 256.0, 709.75, 0x1p15, 0x1p16,
                                    0x1p23, 0x1p24, 0x1p31, 0x1p32, 0x1p52, 0x1p63, 0x1p64});
  const uint64_t bits = Scalar::from_double(type, value).bits();
  return Scalar::from_bits(type, sign | (bits + random.pick({-1, 0, 0, 1})));
}

Scalar edge_integer(Random& random, DType type) {
  const int width = bit_width(type);
  const Wide power = Wide{1} << random.below(width);
  const Wide centre = random.pick<Wide>({0, 0, min_value(type), max_value(type), width, power, -power});
  return Scalar::from_int(type, centre + random.pick({-1, 0, 0, 1}));
}

}  // namespace

Scalar random_scalar(Random& random, DType type, Style style) {
  if (type == DType::Bool) return Scalar::from_bool(random.percent(50));
  const auto integer = [&](int64_t limit) {
    return Scalar::from_int(type, random.between(is_unsigned(type) ? 0 : -limit, limit));
  };
  switch (style) {
    case Style::Whole: return integer(3);
    case Style::Ordinary:
      return is_float(type) ? Scalar::from_double(type, 8 * random.fraction() - 4) : integer(99);
    case Style::Edges: return is_float(type) ? edge_float(random, type) : edge_integer(random, type);
    default: return Scalar::from_bits(type, random.bits());
  }
}

Array random_array(Random& random, DType type, const Shape& shape, Style style, int64_t edges) {
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const bool edge = random.below(array.size()) < edges;
    array.set(i, random_scalar(random, type, edge ? Style::Edges : style));
  }
  return array;
}

bool has_collapsed(const Array& array) {
  if (array.size() < 2) return false;
  const Scalar first = array.at(0);
  for (int64_t i = 1; i < array.size(); ++i) {
    if (array.at(i) != first) return false;
  }
  return first.is_nan() || first.bits() == 0;
}

Inputs inputs_used_by(UOp root, const Inputs& inputs) {
  Inputs used;
  const auto keep = [&](const std::string& name) {
    if (const auto found = inputs.find(name); found != inputs.end()) used.insert(*found);
  };
  for (const UOp param : find_all(root, Op::Param)) keep(param.arg_as<ParamArg>().name);
  for (const SizeVar& dim : size_variables(root)) keep(dim.name);
  return used;
}

UOp at_computed_sizes(UOp sink, const Inputs& inputs) {
  SizeValues sizes;
  for (const UOp measure : ComputedSizes(sink.sources()).needed_by(sink.sources())) {
    const auto [name, least, greatest] = measured_variable(measure);
    const Array count = evaluate_tensor(specialize(sink.graph(), measure[0], sizes), inputs);
    sizes[name] = std::clamp(static_cast<int64_t>(count.at(0).as_int()), least, greatest);
  }
  return sizes.empty() ? sink : specialize(sink.graph(), sink, sizes);
}

}  // namespace tenet::fuzz
