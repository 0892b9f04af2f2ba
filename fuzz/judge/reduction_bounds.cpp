// A float sum or product may be taken in any order, so it is held against its value in f64.

#include <algorithm>

#include "fuzz/judge/enclosure.h"

namespace tenet::fuzz::bounds {
namespace {

/// Those of a term, of a factor that is moved out of a reduction, and of the bound's ends.
constexpr double kSpareRoundings = 4;

UOp centre_of(const Enclosure& x) {
  if (x.is_exact()) return wide(x.low);
  return where(is_point(x), wide(x.low), times(wide(x.low), 0.5) + times(wide(x.high), 0.5));
}

UOp radius_of(const Enclosure& x) {
  const UOp half = times(wide(x.high) - wide(x.low), 0.5);
  return where(is_point(x), number(half, 0), half);
}

class ReductionBounds {
 public:
  ReductionBounds(UOp node, const Enclosures& known, const Allowance& allowance)
      : node_(node),
        kind_(node.arg_as<ReduceArg>().kind),
        type_(node.dtype()),
        count_(term_count(node)),
        allowance_(allowance),
        term_(known.at(node[0])) {
    // The products of a contraction are too many to look at one by one. Those of halves are always rounded.
    const Op op = node[0].op();
    const bool contracts = kind_ == ReduceKind::Sum && (op == Op::Mul || op == Op::Dot2) && !is_half(type_);
    if (!contracts) factors_.push_back(term_);
    for (const UOp factor : contracts ? node[0].sources() : std::span<const UOp>())
      factors_.push_back(known.at(factor.op() == Op::Expand ? factor[0] : factor));
  }

  Enclosure result() const {
    if (kind_ == ReduceKind::Maximum || kind_ == ReduceKind::Minimum) return extreme();
    if (!is_float(type_)) return of_integers();
    Enclosure made = kind_ == ReduceKind::Sum ? sum() : product();
    made.is_fractional = either(made.is_fractional, has_fractions());
    return made;
  }

 private:
  UOp over(ReduceKind kind, UOp x) const {
    return node_.graph().make(Op::Reduce, {x}, ReduceArg{kind, node_.arg_as<ReduceArg>().axes});
  }
  UOp spread(UOp x) const { return broadcast_to(x, node_[0].shape()); }

  /// For each result, the greatest element of a tensor that broadcasts to the terms.
  UOp greatest(UOp x) const {
    return broadcast_to(x.shape().empty() ? x : over(ReduceKind::Maximum, x), node_.shape());
  }

  /// Whether the test holds of any factor of any term.
  UOp any(const auto& test) const {
    UOp found = node_.graph().boolean(false);
    for (const Enclosure& factor : factors_) {
      const UOp holds = test(factor);
      found = either(found, holds.is_const() ? holds : greatest(holds));
    }
    return found;
  }

  UOp has_points() const {
    return negated(any([](const Enclosure& x) { return negated(is_point(x)); }));
  }
  UOp has_fractions() const {
    return any([](const Enclosure& x) { return x.is_fractional; });
  }
  UOp has_ordered_terms() const {
    return negated(any([&](const Enclosure& x) { return negated(is_ordered(x, allowance_)); }));
  }
  /// A NaN spoils every order.
  UOp must_be_nan() const {
    if (allowance_.regroups()) return node_.graph().boolean(false);
    return any([](const Enclosure& x) { return is_nan(x.low); });
  }

  /// The sum of the products of what `part` gives for each factor and its position.
  UOp summed(const auto& part) const {
    UOp terms = spread(part(factors_[0], 0));
    if (factors_.size() == 2) terms = terms * spread(part(factors_[1], 1));
    return over(ReduceKind::Sum, terms);
  }

  UOp size(const Enclosure& x) const { return allowance_.regroups() ? x.magnitude : finite_size(x); }

  Enclosure extreme() const {
    Enclosure made = only_if(has_ordered_terms(), over(kind_, term_.low), over(kind_, term_.high));
    if (count_ != 1) return made;
    for (const auto part :
         {&Enclosure::is_fractional, &Enclosure::has_overflowed, &Enclosure::magnitude, &Enclosure::reach})
      made.*part = greatest(term_.*part);
    return made;
  }

  Enclosure of_integers() const {
    if (factors_.size() == 2) {
      const UOp value = over(kind_, binary(node_[0].op(), spread(factors_[0].low), spread(factors_[1].low)));
      return only_if(has_points(), value, value);
    }
    UOp holds = has_points();
    if (kind_ == ReduceKind::Sum) {
      // Half the range leaves room for the roundings of the test itself.
      const double limit = static_cast<double>(max_value(type_)) / 2;
      holds = either(holds, is_at_most(over(kind_, finite_size(term_)), limit));
    }
    return only_if(holds, over(kind_, term_.low), over(kind_, term_.high));
  }

  Enclosure around(UOp centre, UOp radius, UOp holds) const {
    return only_if(both(holds, is_finite(centre) & is_finite(radius)), as_type(centre - radius, type_),
                   as_type(centre + radius, type_));
  }

  Enclosure sum() const {
    const bool regroups = allowance_.regroups();
    const DType accumulator = is_half(type_) ? DType::F32 : type_;
    const DType coarsest = regroups ? type_ : accumulator;
    const UOp centre = summed([](const Enclosure& x, size_t /*position*/) { return centre_of(x); });
    const UOp total = summed([&](const Enclosure& x, size_t /*position*/) { return size(x); });
    UOp carried = number(total, 0);
    UOp reach = number(total, 1);
    for (size_t i = 0; i < factors_.size(); ++i) {
      if (regroups) reach = reach * larger(greatest(factors_[i].reach), number(total, 1));
      if (factors_[i].is_exact()) continue;
      carried =
          carried + summed([&](const Enclosure& x, size_t at) { return at == i ? radius_of(x) : size(x); });
    }

    // Each addition errs by a rounding of its result. Whatever the order, that is at most the sum of the
    // terms of one sign.
    const UOp partial =
        regroups ? total : where(is_finite(centre), times(total + size_of(centre) + carried, 0.5), total);
    const double steps = std::min(count_, static_cast<double>(allowance_.most_roundings));
    const double of_terms = (regroups ? kSpareRoundings : 1) * rounding_of(coarsest) +
                            (steps + kSpareRoundings) * rounding_of(DType::F64);
    const UOp radius = carried + times(partial, std::expm1(steps * rounding_of(accumulator))) +
                       times(total, of_terms) + times(reach, count_ * allowance_.least(coarsest));
    const UOp stays_finite = both(both(has_ordered_terms(), is_at_most(larger(partial + radius, reach),
                                                                       ops::greatest_finite(coarsest))),
                                  negated(any([](const Enclosure& x) { return x.has_overflowed; })));

    // If the finite terms cannot overflow, infinities give the same in every order.
    UOp is_infinite = regroups ? is_below(number(total, ops::greatest_finite(DType::F64)), size_of(centre))
                               : negated(is_finite(centre));
    if (factors_.size() == 2)
      is_infinite = both(is_infinite, regroups ? node_.graph().boolean(false) : has_points());
    // So do whole numbers that stay small.
    const UOp is_whole = both(both(has_points(), negated(has_fractions())),
                              is_finite(centre) & is_below(total, number(total, 1 / rounding_of(coarsest))));
    const UOp is_settled = either(must_be_nan(), both(stays_finite, either(is_infinite, is_whole)));
    Enclosure made = settled(is_settled, as_type(centre, type_), around(centre, radius, stays_finite));
    made.magnitude = larger(made.magnitude, total);
    made.reach = larger(made.magnitude, reach);
    return made;
  }

  Enclosure product() const {
    const UOp centre = over(kind_, centre_of(term_));
    const UOp farthest = over(kind_, finite_size(term_));
    const UOp total = over(kind_, spread(size(term_)));
    const UOp sizes = spread(allowance_.regroups() ? term_.reach : size(term_));
    const UOp highest = over(kind_, larger(sizes, number(sizes, 1)));
    const double growth =
        std::expm1((count_ + kSpareRoundings) * (rounding_of(type_) + 3 * rounding_of(DType::F64)));
    const UOp radius = farthest - size_of(centre) + times(total, growth) +
                       times(highest, 2 * count_ * allowance_.least(type_));
    const UOp holds =
        both(has_ordered_terms(), is_at_most(times(highest, 1 + growth), ops::greatest_finite(type_)));
    const UOp is_whole = both(both(has_points(), negated(has_fractions())),
                              is_finite(centre) & is_below(highest, number(highest, 1 / rounding_of(type_))));
    Enclosure made =
        settled(either(must_be_nan(), is_whole), as_type(centre, type_), around(centre, radius, holds));
    made.magnitude = larger(made.magnitude, total);
    made.reach = highest;
    return made;
  }

  UOp node_;
  ReduceKind kind_;
  DType type_;
  double count_;
  Allowance allowance_;
  Enclosure term_;
  /// The term, or the two operands of a product without their broadcast.
  std::vector<Enclosure> factors_;
};

}  // namespace

Enclosure of_reduction(UOp node, const Enclosures& known, const Allowance& allowance) {
  return ReductionBounds(node, known, allowance).result();
}

}  // namespace tenet::fuzz::bounds
