#include "verify/equiv/coefficients.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "ir/eval/evaluator.h"
#include "ir/ops/elementwise.h"

namespace tenet::equiv {
namespace {

constexpr double kMostPlaces = 1 << 26;
/// Most pairs differ at once, so a corner of a large grid is tried first.
constexpr int64_t kCornerSize = 2;
constexpr int64_t kLargestWithoutCorner = 4096;
/// Each product must somewhere be this share of the whole. Otherwise an error in it could pass for the
/// rounding of a far larger one, such as an attention mask's.
constexpr double kLeastShare = 1.0 / 1024;

/// All values of some Ranges and Vars, in row-major order.
struct Grid {
  UOps variables;
  Shape shape;

  void add(UOp variable) {
    if (std::ranges::count(variables, variable) != 0) return;
    variables.push_back(variable);
    const auto* var = std::get_if<VarArg>(&variable.arg());
    if (var != nullptr && !(var->min && var->max)) fail("an index has no bounds");
    shape.push_back(var != nullptr ? *var->max - *var->min + 1 : variable.extent());
    double places = 1;
    for (const int64_t size : shape) places *= static_cast<double>(size);
    if (places > kMostPlaces) fail("the constants are too large to compare");
  }

  void add_variables_of(const Factor& factor, const UOps& except = {}) {
    for (const UOp node : toposort(factor.indices)) {
      if ((node.op() == Op::Range || node.op() == Op::Var) && std::ranges::count(except, node) == 0)
        add(node);
    }
  }

  int64_t size() const { return element_count(shape); }

  Grid corner() const {
    Grid small = *this;
    for (int64_t& size : small.shape) size = std::min(size, kCornerSize);
    return small;
  }

  /// The factor's row-major position in its constant at each place, or -1 where it is out of range.
  Array positions_of(const Factor& factor) const {
    Graph graph;
    const auto as_tensor = [&](UOp node, std::span<const UOp> sources) {
      const DType type = node.dtype() == DType::Index ? DType::I64 : node.dtype();
      if (node.is_const()) return graph.constant(type, node.value().as_int());
      if (node.op() == Op::Cast) return ops::astype(sources[0], type);
      if (sources.size() == 1) return unary(node.op(), sources[0]);
      if (sources.size() == 2) return ops::elementwise(node.op(), {sources[0], sources[1]});
      if (sources.size() == 3) return ops::elementwise(node.op(), {sources[0], sources[1], sources[2]});
      const auto axis = std::ranges::find(variables, node) - variables.begin();
      Shape along(shape.size(), 1);
      along[axis] = shape[axis];
      const int64_t least = node.op() == Op::Var ? *node.arg_as<VarArg>().min : 0;
      return reshape(graph.make(Op::Iota, {}, IotaArg{type, shape[axis]}), along) + least;
    };
    UOp position = graph.constant(DType::I64, 0);
    UOp inside = graph.boolean(true);
    for (size_t axis = 0; axis < factor.indices.size(); ++axis) {
      const UOp index = transform(factor.indices[axis], as_tensor);
      const int64_t size = factor.constant.shape()[axis];
      position = ops::add(position * size, index);
      inside = ops::elementwise(Op::And, {inside, within(index, size)});
    }
    return evaluate_tensor(broadcast_to(ops::select(inside, position, constant_like(position, -1)), shape));
  }
};

std::span<const int64_t> integers_in(const Array& array) {
  return {reinterpret_cast<const int64_t*>(array.data()), static_cast<size_t>(array.size())};
}

Scalar element_of(UOp constant, int64_t position) {
  return constant.is_const() ? constant.value() : constant.arg_as<Array>().at(position);
}

/// The two sides' values at each place of a grid, in f64.
class Sums {
 public:
  Sums(const Grid& grid, ConstantFolder& constants)
      : grid_(grid), constants_(constants), is_used_(grid.size(), true) {
    for (size_t side = 0; side < 2; ++side)
      values_[side] = magnitudes_[side] = std::vector<double>(grid.size());
  }

  void add(size_t side, const Product& product) {
    Grid whole;
    for (const UOp counter : product.counters) whole.add(counter);
    for (const UOp variable : grid_.variables) whole.add(variable);
    std::ranges::copy(grid_.shape, whole.shape.end() - std::ssize(grid_.shape));
    std::vector<double> values(whole.size(), product.scale);
    std::vector<double> magnitudes(whole.size(), std::abs(product.scale));
    for (const Factor& factor : product.factors) multiply(factor, whole, values, magnitudes);
    std::vector<double>& own = shares_.emplace_back(grid_.size());
    for (size_t start = 0; start < values.size(); start += own.size()) {
      for (size_t place = 0; place < own.size(); ++place) {
        const double before = values_[side][place];
        const double addend = values[start + place];
        const double after = values_[side][place] += addend;
        is_exact_ = is_exact_ && after - before == addend && after - addend == before;
        magnitudes_[side][place] += magnitudes[start + place];
        own[place] += std::abs(addend);
      }
    }
  }

  Closeness compared(DType rounded_type) const {
    const double limit = rounding_limit(rounded_type);
    const double unit = unit_roundoff(rounded_type);
    double largest = 0;
    double widest_gap = 0;
    double largest_value = 0;
    for (int64_t place = 0; place < grid_.size(); ++place) {
      if (!is_used_[place]) continue;
      const double a = values_[0][place];
      const double b = values_[1][place];
      const double roundings = a == b ? 0 : std::abs(a - b) / (unit * magnitude_at(place));
      if (!(roundings <= limit) || !std::isfinite(magnitude_at(place)))
        return {.detail = fmt::format("a constant is {:.7g} in the first and {:.7g} in the second", a, b)};
      largest = std::max(largest, roundings);
      widest_gap = std::max(widest_gap, std::abs(a - b));
      largest_value = std::max(largest_value, std::abs(a));
    }
    if (widest_gap > std::max(kLeastShare, 2 * limit * unit) * largest_value)
      return {.detail = "the terms of a constant cancel too far for it to be checked"};
    if (is_exact_ && largest == 0) return {true};
    return {true, Rounding{largest, limit}};
  }

  bool hides_a_product() const {
    return std::ranges::any_of(shares_, [&](const std::vector<double>& own) {
      bool is_zero = true;
      for (int64_t place = 0; place < grid_.size(); ++place) {
        if (!is_used_[place] || own[place] == 0) continue;
        if (own[place] >= kLeastShare * magnitude_at(place)) return false;
        is_zero = false;
      }
      return !is_zero;
    });
  }

 private:
  double magnitude_at(int64_t place) const { return std::max(magnitudes_[0][place], magnitudes_[1][place]); }

  void multiply(const Factor& factor, const Grid& whole, std::span<double> values,
                std::span<double> magnitudes) {
    const Array all_positions = whole.positions_of(factor);
    const std::span<const int64_t> positions = integers_in(all_positions);
    const Array* known_magnitudes = constants_.magnitudes_of(factor.constant);
    // A weight may have underflowed.
    const DType type = factor.constant.dtype();
    const double least_normal = Scalar::from_bits(type, uint64_t{1} << fraction_bits(type)).as_double();
    const double least_magnitude = factor.divides || factor.constant.is_const() ? 0 : least_normal;
    for (size_t place = 0; place < values.size(); ++place) {
      if (positions[place] < 0) {
        is_used_[place % is_used_.size()] = false;
        continue;
      }
      const double value = element_of(factor.constant, positions[place]).as_double();
      const double magnitude = std::max(
          least_magnitude,
          known_magnitudes != nullptr ? known_magnitudes->at(positions[place]).as_double() : std::abs(value));
      const double before = values[place];
      const double after = values[place] = factor.divides ? before / value : before * value;
      is_exact_ = is_exact_ && (after != 0 || before == 0 || value == 0) &&
                  (factor.divides ? std::fma(after, value, -before) : std::fma(before, value, -after)) == 0;
      magnitudes[place] *= factor.divides ? magnitude / value / value : magnitude;
    }
  }

  const Grid& grid_;
  ConstantFolder& constants_;
  std::vector<bool> is_used_;
  std::array<std::vector<double>, 2> values_;
  /// The size against which a rounding is measured: that of the terms, which may have cancelled.
  std::array<std::vector<double>, 2> magnitudes_;
  std::vector<std::vector<double>> shares_;  ///< of each product
  bool is_exact_ = true;                     ///< whether f64 has lost nothing
};

/// Takes out of both lists whatever they have in common.
template <class Item>
void cancel(std::vector<Item>& first, std::vector<Item>& second, const auto& are_equal) {
  std::erase_if(first, [&](const Item& item) {
    const auto found =
        std::ranges::find_if(second, [&](const Item& other) { return are_equal(item, other); });
    if (found == second.end()) return false;
    second.erase(found);
    return true;
  });
}

/// The narrowest type of a constant that was rounded: one that only the second side has, or else any.
std::optional<DType> rounded_type(const Coefficient& first, const Coefficient& second) {
  std::array<std::set<UOp>, 2> held;
  for (size_t side = 0; side < 2; ++side) {
    for (const Product& product : side == 0 ? first : second) {
      for (const Factor& factor : product.factors) {
        if (may_be_rounded(factor.constant)) held[side].insert(factor.constant);
      }
    }
  }
  std::erase_if(held[1], [&](UOp constant) { return held[0].contains(constant); });
  const std::set<UOp>& rounded = held[held[1].empty() ? 0 : 1];
  if (rounded.empty()) return std::nullopt;
  return std::ranges::min(rounded, {}, [](UOp constant) { return fraction_bits(constant.dtype()); }).dtype();
}

}  // namespace

bool may_be_rounded(UOp node) {
  if (!is_float(node.dtype())) return false;
  if (!node.is_const()) return node.op() == Op::Data;
  return std::countr_zero(node.value().bits()) < fraction_bits(node.dtype()) / 2;
}

/// A few steps of arithmetic in the type itself are usual, except at 16 bits, where tools work in f32.
double rounding_limit(DType type) { return is_half(type) ? 2 : 16; }

double unit_roundoff(DType type) { return std::ldexp(1, -fraction_bits(type) - 1); }

Closeness compare_coefficients(Coefficient first, Coefficient second, ConstantFolder& constants) {
  cancel(first, second, [](const Product& a, const Product& b) {
    return a.scale == b.scale && a.counters == b.counters &&
           std::ranges::is_permutation(a.factors, b.factors);
  });
  if (first.empty() && second.empty()) return {true};
  if (first.size() == 1 && second.size() == 1 && first[0].counters.empty() && second[0].counters.empty())
    cancel(first[0].factors, second[0].factors, std::equal_to());

  Grid grid;
  for (const Coefficient* side : {&first, &second}) {
    for (const Product& product : *side) {
      for (const Factor& factor : product.factors) grid.add_variables_of(factor, product.counters);
    }
  }
  const DType type = rounded_type(first, second).value_or(DType::F64);
  const auto sums_on = [&](const Grid& places) {
    Sums sums(places, constants);
    for (const Product& product : first) sums.add(0, product);
    for (const Product& product : second) sums.add(1, product);
    return sums;
  };
  if (grid.size() > kLargestWithoutCorner) {
    const Grid corner = grid.corner();
    if (Closeness glance = sums_on(corner).compared(type); !glance.is_close) return glance;
  }
  const Sums sums = sums_on(grid);
  Closeness closeness = sums.compared(type);
  if (closeness.rounding && sums.hides_a_product())
    return {.detail = "a constant is too small beside another to be checked"};
  return closeness;
}

bool are_same_constants(const Factor& first, const Factor& second) {
  if (first == second) return true;
  if (first.constant.dtype() != second.constant.dtype()) return false;
  Grid grid;
  grid.add_variables_of(first);
  grid.add_variables_of(second);
  const auto agree_on = [&](const Grid& places) {
    const Array ours = places.positions_of(first);
    const Array theirs = places.positions_of(second);
    return std::ranges::equal(integers_in(ours), integers_in(theirs), [&](int64_t a, int64_t b) {
      return a < 0 || b < 0 || element_of(first.constant, a) == element_of(second.constant, b);
    });
  };
  return (grid.size() <= kLargestWithoutCorner || agree_on(grid.corner())) && agree_on(grid);
}

}  // namespace tenet::equiv
