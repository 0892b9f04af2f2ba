#include "verify/equiv/structured_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "ir/core/traverse.h"
#include "verify/equiv/samples.h"

namespace tenet::equiv {
namespace {

constexpr int64_t kLongestListOfScalars = 4;

struct Structure {
  enum class Row : uint8_t { Ordinary, Zeros, FalseMask, InfiniteMask };

  double scale = 1;          ///< of the floats
  Row row = Row::Ordinary;   ///< what one row of each input holds
  double largest_near = 0;   ///< if not 0, half of the values are near constants of at most this size
  std::optional<int> every;  ///< the one value of all elements
  bool has_one_sign = false;
};

using enum Structure::Row;

constexpr std::array<Structure, StructuredValues::kStructures> kAllStructures = {{
    {},
    {.row = Zeros},
    {.scale = 8},
    {.scale = 1e-3},
    {.row = FalseMask},
    {.every = 0},
    {.largest_near = 8},
    {.has_one_sign = true},
    {.scale = 1e-6},
    {.scale = 2000},
    {.largest_near = INFINITY},
    {.scale = -1, .has_one_sign = true},
    {.row = InfiniteMask},
    {.every = 1},
}};

/// Whether positions pass through it nearly as they are.
bool carries_positions(UOp node) {
  return is_machine_int(node.dtype()) &&
         (has_flag(node.op(), Elementwise) || has_flag(node.op(), View) || node.op() == Op::Param);
}

}  // namespace

StructuredValues::StructuredValues(const Claim& claim) {
  std::set<double> floats;
  std::set<Wide> integers;
  const auto note = [&](Scalar value) {
    if (is_machine_int(value.dtype())) integers.insert(value.as_int());
    if (is_float(value.dtype()) && std::isfinite(value.as_double())) floats.insert(value.as_double());
  };
  for (const UOp node : toposort(std::array{claim.first, claim.second})) {
    if (node.is_const()) note(node.value());
    if (node.op() == Op::Data && element_count(node.shape()) <= kLongestListOfScalars) {
      for (int64_t position = 0; position < element_count(node.shape()); ++position)
        note(node.arg_as<Array>().at(position));
    }
    if (node.op() != Op::Gather) continue;
    const int64_t size = node[0].sizes()[node.arg_as<int64_t>()].least();
    for (const UOp source : toposort(node[1], carries_positions)) {
      if (source.op() != Op::Param || size == 0) continue;
      int64_t& table = tables_.try_emplace(source, size).first->second;
      table = std::min(table, size);
    }
  }
  floats_.assign(floats.begin(), floats.end());
  integers_.assign(integers.begin(), integers.end());
}

/// Positions walk through their table from both ends. Other integers, and bools, are mostly 1, as in a mask.
Scalar StructuredValues::ordinary(UOp param, uint64_t seed, int64_t step) const {
  const DType type = param.dtype();
  if (is_float(type)) return sample(type, Distribution::Moderate, seed);
  if (const auto table = tables_.find(param); table != tables_.end()) {
    const int64_t walked = step / 2 % table->second;
    return Scalar::from_int(type, step % 2 == 0 ? table->second - 1 - walked : walked);
  }
  return Scalar::from_int(type, step == 0 || scrambled(seed, 0) >> 61 != 0 ? 1 : 0);
}

Scalar StructuredValues::near_constant(DType type, double largest, uint64_t seed) const {
  const uint64_t choice = scrambled(seed, 1) >> 8;
  if (!is_float(type)) {
    const Wide constant = integers_.empty() ? 0 : integers_[choice / 3 % integers_.size()];
    return Scalar::from_int(type, constant + static_cast<int>(choice % 3) - 1);
  }
  const auto begin = std::ranges::lower_bound(floats_, -largest);
  const auto count = static_cast<uint64_t>(std::ranges::upper_bound(floats_, largest) - begin);
  const double constant = count == 0 ? 0 : begin[static_cast<int64_t>(choice / 8 % count)];
  // An epsilon is added to a square, so it matters most near its root.
  const std::array near = {constant,     constant,  constant * 1.01, constant * 0.99,
                           constant * 2, -constant, constant + 1,    std::sqrt(std::abs(constant))};
  return Scalar::from_double(type, near[choice % near.size()]);
}

Array StructuredValues::values(UOp param, const Shape& shape, size_t number, uint64_t turn) const {
  const Structure& structure = kAllStructures[number % kStructures];
  const DType type = param.dtype();
  Array array(type, shape);
  if (array.size() == 0) return array;
  const uint64_t start = scrambled(number, turn);
  const int64_t row_length = shape.empty() ? 1 : shape.back();
  const auto row = static_cast<int64_t>(number / kStructures % (array.size() / row_length));
  // An infinite mask is put in one input at a time, since it would make any other's results NaN.
  const bool fills_row =
      structure.row == Zeros || (structure.row == FalseMask && !is_float(type)) ||
      (structure.row == InfiniteMask && is_float(type) && (turn + number / kStructures) % 3 == 0);
  for (int64_t position = 0; position < array.size(); ++position) {
    const uint64_t seed = start + position;
    Scalar value = ordinary(param, seed, static_cast<int64_t>(number) * array.size() + position);
    if (is_float(type)) {
      const double drawn = value.as_double();
      value = Scalar::from_double(type, structure.scale * (structure.has_one_sign ? std::abs(drawn) : drawn));
    }
    if (structure.largest_near != 0 && type != DType::Bool && !tables_.contains(param) &&
        scrambled(seed, 2) >> 63 != 0)
      value = near_constant(type, structure.largest_near, seed);
    if (fills_row && position / row_length == row)
      value =
          structure.row == InfiniteMask ? Scalar::from_double(type, -INFINITY) : Scalar::from_int(type, 0);
    array.set(position, structure.every ? Scalar::from_int(type, *structure.every) : value);
  }
  return array;
}

}  // namespace tenet::equiv
