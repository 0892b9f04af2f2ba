#include "front/models/size_domain.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

using Factor = Size::Factor;

/// Each step imports the model again.
constexpr int kMostSteps = 48;

/// Without the factors that all its terms share, so that `batch * a - batch * b` asks only that `a` is `b`.
Size without_common_factors(Size gap) {
  for (const Factor& x : gap.factors()) {
    const std::optional<Size> rest = gap.divided_by(Size::sum_of({{{x}, 1}}));
    if (rest && !rest->is_fixed()) gap = *rest;
  }
  int64_t common = gap.constant();
  for (const Size::Term& term : gap.terms()) common = std::gcd(common, term.coefficient);
  return gap.divided_by(std::abs(common)).value();
}

/// Of the operations with this op in the size, the one whose right side is greatest. Null if there is none.
std::shared_ptr<const Size::Operation> operation_in(const Size& size, Op op) {
  std::shared_ptr<const Size::Operation> found;
  for (const Factor& x : size.factors()) {
    if (!x.operation || x.operation->op != op || !x.operation->right.is_fixed()) continue;
    if (!found || found->right.constant() < x.operation->right.constant()) found = x.operation;
  }
  return found;
}

/// The number farthest from `start`, toward `limit`, that passes. `start` does.
int64_t farthest(int64_t start, int64_t limit, const auto& passes) {
  while (start != limit) {
    const int64_t middle = std::midpoint(limit, start);  // rounds toward `limit`
    if (passes(middle)) {
      start = middle;
    } else {
      limit = middle + (limit > start ? -1 : 1);
    }
  }
  return start;
}

}  // namespace

SizeDomain::SizeDomain(InputTypes types, const Bindings& bindings)
    : types_(std::move(types)), narrowing_(bindings.narrowing) {
  for (const auto& [name, type] : types_) {
    const auto given = bindings.inputs.find(name);
    for (size_t axis = 0; given != bindings.inputs.end() && axis < type.sizes.size(); ++axis) {
      for (const SizeVar& x : type.sizes[axis].variables())
        example_.emplace(x.name, given->second.shape()[axis]);
    }
  }
}

bool SizeDomain::narrow(const std::optional<SizeNeed>& need) {
  if (narrowing_ == Narrowing::None) return false;
  try {
    if (need && ++steps_ <= kMostSteps && meet(*need)) return true;
  } catch (const InputError&) {
    if (narrowing_ != Narrowing::Any) return false;  // its sizes are too large to work with
  }
  Sizes all;
  for (const auto& [name, type] : types_) all.insert(all.end(), type.sizes.begin(), type.sizes.end());
  return fix(all);
}

bool SizeDomain::meet(const SizeNeed& need) {
  if (need.relation == SizeNeed::Fixed) return fix({need.left});
  const Size gap = need.right - need.left;
  if (gap.is_fixed()) return false;
  const std::optional<int64_t> example = example_of(gap);
  switch (need.relation) {
    case SizeNeed::Equal:
      // A model that does not take the given shapes should say so in numbers.
      if (example.value_or(0) != 0) return false;
      return make_zero(without_common_factors(gap)) || fix({gap});
    case SizeNeed::AtMost: return example.value_or(0) >= 0 && make_not_negative(gap);
    default:
      return narrowing_ == Narrowing::Any && example && make_not_negative(*example >= 0 ? gap : gap * -1 - 1);
  }
}

bool SizeDomain::make_zero(const Size& gap) {
  if (const auto maximum = operation_in(gap, Op::Max))
    return make_not_negative(example_of(maximum->left).value_or(0) > 0 ? maximum->left : maximum->left * -1);
  if (eliminate(gap)) return true;
  const auto quotient = operation_in(gap, Op::FloorDiv);
  return quotient && keep_residue(quotient->left.variables()[0], quotient->right.constant());
}

bool SizeDomain::make_not_negative(const Size& gap) {
  const std::vector<SizeVar> variables = gap.variables();
  if (variables.size() == 1) return bound_one_variable(gap, variables[0]);
  return narrowing_ == Narrowing::Any && bound_all_variables(gap);
}

bool SizeDomain::bound_one_variable(const Size& gap, const SizeVar& x) {
  const auto holds_from = [&](int64_t least, int64_t greatest) {
    return with_value(gap, x, size_between(x.name, least, greatest)).least() >= 0;
  };
  const int64_t start = example_of(Size(x)).value_or(holds_from(x.least, x.least) ? x.least : x.greatest);
  if (!holds_from(start, start)) return false;
  const int64_t least = farthest(start, x.least, [&](int64_t end) { return holds_from(end, start); });
  const int64_t greatest = farthest(start, x.greatest, [&](int64_t end) { return holds_from(least, end); });
  return replace(x, size_between(x.name, least, greatest));
}

bool SizeDomain::bound_all_variables(const Size& gap) {
  if (!example_of(gap)) return false;
  // Each bound that has to move goes the same share of the way to the example.
  constexpr int64_t kShares = 64;
  const auto within = [&](const SizeVar& x, int64_t share) {
    const int64_t start = example_.at(x.name);
    const auto end_toward = [&](int64_t bound) {
      SizeValues moved = example_;
      moved[x.name] = bound;
      return gap.at(moved) >= gap.at(example_) ? bound : start + (bound - start) * share / kShares;
    };
    return size_between(x.name, end_toward(x.least), end_toward(x.greatest));
  };
  const int64_t share = farthest(0, kShares, [&](int64_t tried) {
    return with_variables_replaced({gap}, [&](const SizeVar& x) { return within(x, tried); })[0].least() >= 0;
  });
  bool has_changed = false;
  for (const SizeVar& x : gap.variables()) has_changed |= replace(x, within(x, share));
  return has_changed;
}

bool SizeDomain::eliminate(const Size& gap) {
  for (const Size::Term& term : std::views::reverse(gap.terms())) {
    const Factor& x = term.factors[0];
    if (term.factors.size() != 1 || x.operation || std::abs(term.coefficient) != 1) continue;
    const Size value = Size(x) - gap * term.coefficient;
    if (value.least() >= 0 && std::ranges::count(value.variables(), static_cast<const SizeVar&>(x)) == 0 &&
        replace(x, value))
      return true;
  }
  return false;
}

bool SizeDomain::keep_residue(const SizeVar& x, int64_t modulus) {
  const std::optional<int64_t> example = example_of(Size(x));
  const int64_t residue = example.value_or(0) % modulus;
  const int64_t least = ceil_div(std::max<int64_t>(x.least - residue, 0), modulus);
  const int64_t greatest = (x.greatest - residue) / modulus;
  // `(n // 2) // 4` is called `n // 8`.
  const auto [stem, earlier] =
      quotients_.contains(x.name) ? quotients_.at(x.name) : std::pair(x.name, int64_t{1});
  const std::string name = fmt::format("{} // {}", stem, earlier * modulus);
  const auto has_name = [&](const auto& input) {
    return input.first == name || std::ranges::any_of(input.second.sizes, [&](const Size& size) {
             return std::ranges::count(size.variables(), name, &SizeVar::name) != 0;
           });
  };
  if (least > greatest || std::ranges::any_of(types_, has_name)) return false;
  quotients_[name] = {stem, earlier * modulus};
  if (example) example_[name] = *example / modulus;
  return replace(x, size_between(name, least, greatest) * modulus + residue);
}

bool SizeDomain::fix(const Sizes& sizes) {
  bool has_changed = false;
  for (const Size& size : sizes) {
    for (const SizeVar& x : size.variables())
      has_changed |= example_.contains(x.name) && replace(x, example_.at(x.name));
  }
  return has_changed;
}

bool SizeDomain::replace(const SizeVar& x, const Size& value) {
  if (value.is_fixed() && narrowing_ != Narrowing::Any) return false;
  InputTypes next = types_;
  for (auto& [name, type] : next) {
    Sizes sizes = type.all_sizes();
    for (Size& size : sizes) size = with_value(size, x, value);
    type = TensorType::of_sizes(type.dtype, std::move(sizes));
  }
  return std::exchange(types_, next) != next;
}

std::optional<int64_t> SizeDomain::example_of(const Size& size) const {
  const auto is_settled = [&](const SizeVar& x) { return example_.contains(x.name); };
  return std::ranges::all_of(size.variables(), is_settled) ? std::optional(size.at(example_)) : std::nullopt;
}

}  // namespace tenet
