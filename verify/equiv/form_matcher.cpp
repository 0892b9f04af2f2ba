#include "verify/equiv/form_matcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/core/symbolic.h"
#include "verify/equiv/samples.h"
#include "verify/validate/firings/term_solver.h"

namespace tenet::equiv {
namespace {

constexpr int kMostSteps = 20'000;
constexpr size_t kMostPermutedCounters = 5;
constexpr uint64_t kIndexSamples = 6;

bool is_paired(const Term& term, const Counter& counter) {
  // A sum of constants alone is worked out, which needs a fixed number of them.
  return counter.size != counter.range.extent() || std::ranges::any_of(term.atoms, [&](const Atom* atom) {
           return std::ranges::binary_search(atom->ranges, counter.range, std::less());
         });
}

std::vector<Counter> paired_counters(const Term& term) {
  std::vector<Counter> counters = term.counters;
  std::erase_if(counters, [&](const Counter& counter) { return !is_paired(term, counter); });
  return counters;
}

bool have_same_sizes(std::span<const Counter> a, std::span<const Counter> b) {
  return std::ranges::equal(a, b, {}, &Counter::size, &Counter::size);
}

/// Whether two tensors come from the same op at the same types.
bool are_same_op(UOp a, UOp b) {
  if (a.op() != b.op() || a.dtype() != b.dtype()) return false;
  if (a.op() == Op::Reduce) return a.arg_as<ReduceArg>().kind == b.arg_as<ReduceArg>().kind;
  return std::ranges::equal(a.sources(), b.sources(), {}, &UOp::dtype, &UOp::dtype);
}

}  // namespace

UOp FormMatcher::Scope::renamed(UOp index) const {
  return index.free_ranges().empty() || names.empty() ? index : substitute(index, names);
}

Factor FormMatcher::Scope::renamed(Factor factor) const {
  for (UOp& index : factor.indices) index = renamed(index);
  return factor;
}

FormMatcher::FormMatcher(ElementComparer& comparer, Elements& elements, ConstantFolder& constants,
                         std::span<const Counter> free, const Deadline& deadline)
    : comparer_(comparer), elements_(elements), constants_(constants), deadline_(deadline) {
  for (const auto& [range, size] : free) sizes_.emplace(range, size);
}

Closeness FormMatcher::compare(const Polynomial& first, const Polynomial& second) {
  closeness_.is_close = same(first, {}, second, {});
  return closeness_;
}

FormMatcher::Scope FormMatcher::entered(Scope scope, std::span<const Counter> counters) {
  for (const auto& [range, size] : counters) {
    UOp& name = names_[{scope.depth++, size}];
    if (!name) sizes_.emplace(name = elements_.any_indices({range.extent()})[0], size);
    scope.names[range] = name;
  }
  return scope;
}

Product FormMatcher::product_of(const Term& term, std::span<const Counter> paired, const Scope& scope) {
  std::vector<Counter> summed = term.counters;
  std::erase_if(summed, [&](const Counter& own) {
    return std::ranges::count(paired, own.range, &Counter::range) != 0;
  });
  const Scope inner = entered(scope, summed);
  Product product{term.scale};
  for (const Counter& counter : summed) product.counters.push_back(inner.names.at(counter.range));
  for (const Factor& factor : term.factors) product.factors.push_back(inner.renamed(factor));
  return product;
}

/// Adds the term's constants if its atoms are the model's, under some pairing of their counters.
bool FormMatcher::join(LikeTerms& like, size_t side, const Term& term, const Scope& scope) {
  const std::vector<Counter> counters = paired_counters(term);
  if (term.atoms.size() != like.model->atoms.size() || counters.size() != like.counters.size() ||
      term.outline() != like.model->outline())
    return false;
  const bool allowed_rounding = std::exchange(allows_rounding_, allows_rounding_ && side == 1);
  std::vector<size_t> order(counters.size());
  std::iota(order.begin(), order.end(), 0);
  bool has_joined = false;
  for (bool has_order = true; has_order && !has_joined;
       has_order = order.size() <= kMostPermutedCounters && std::ranges::next_permutation(order).found) {
    std::vector<Counter> ordered;
    ordered.reserve(order.size());
    for (const size_t position : order) ordered.push_back(counters[position]);
    if (!have_same_sizes(like.counters, ordered)) continue;
    const Scope inner = entered(scope, ordered);
    std::vector<const Atom*> unmatched = term.atoms;
    has_joined = std::ranges::all_of(like.model->atoms, [&](const Atom* wanted) {
      const auto found = std::ranges::find_if(
          unmatched, [&](const Atom* atom) { return same(*wanted, like.scope, *atom, inner); });
      if (found == unmatched.end()) return false;
      unmatched.erase(found);
      return true;
    });
    if (has_joined) like.coefficients[side].push_back(product_of(term, ordered, inner));
  }
  allows_rounding_ = allowed_rounding;
  return has_joined;
}

bool FormMatcher::same(const Polynomial& a, const Scope& left, const Polynomial& b, const Scope& right) {
  if (a.outline != b.outline) return false;
  UOps names;
  for (const UOp range : a.ranges) names.push_back(left.renamed(range));
  for (const UOp range : b.ranges) names.push_back(right.renamed(range));
  const std::tuple key(&a, &b, allows_rounding_, std::move(names));
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  return known_[key] = same_terms(a, left, b, right);
}

bool FormMatcher::same_terms(const Polynomial& a, const Scope& left, const Polynomial& b,
                             const Scope& right) {
  std::vector<LikeTerms> groups;
  for (size_t side = 0; side < 2; ++side) {
    const Scope& scope = side == 0 ? left : right;
    for (const Term& term : (side == 0 ? a : b).terms) {
      if (std::ranges::any_of(groups, [&](LikeTerms& like) { return join(like, side, term, scope); }))
        continue;
      if (side == 1 && !term.atoms.empty()) return false;
      const std::vector<Counter> counters = paired_counters(term);
      LikeTerms& like = groups.emplace_back(&term, counters, entered(scope, counters));
      like.coefficients[side].push_back(product_of(term, counters, like.scope));
    }
  }
  // Even with a coefficient of 0, an atom decides where the sum has a value.
  const auto is_one_sided = [](const LikeTerms& like) {
    return !like.model->atoms.empty() && like.coefficients[1].empty();
  };
  if (std::ranges::any_of(groups, is_one_sided)) return false;
  return std::ranges::all_of(groups, [&](const LikeTerms& like) {
    const Closeness found = compare_coefficients(like.coefficients[0], like.coefficients[1], constants_);
    if (!found.is_close && allows_rounding_) closeness_.detail = found.detail;
    if (!found.is_close || (found.rounding && !allows_rounding_)) return false;
    closeness_.rounding = std::max(closeness_.rounding, found.rounding);
    return true;
  });
}

bool FormMatcher::same(const Atom& a, const Scope& left, const Atom& b, const Scope& right) {
  if (++steps_ > kMostSteps) fail("there are too many ways to match their terms");
  if (deadline_.has_passed()) fail("the time ran out");
  if (a.outline != b.outline || a.kind != b.kind) return false;
  switch (a.kind) {
    case Atom::Kind::Constant:
      return are_same_constants(left.renamed({a.tensor, a.indices}), right.renamed({b.tensor, b.indices}));
    case Atom::Kind::Element:
      if (a.tensor != b.tensor) return false;
      break;
    case Atom::Kind::Reduction:
      return are_same_op(a.tensor, b.tensor) && have_same_sizes(a.counters, b.counters) &&
             same_operands(a, entered(left, a.counters), b, entered(right, b.counters));
    default:
      if (a.tensor && !are_same_op(a.tensor, b.tensor)) return false;
  }
  const auto agree = [&](UOp ours, UOp theirs) {
    return same_index(left.renamed(ours), right.renamed(theirs));
  };
  return std::ranges::equal(a.indices, b.indices, agree) && same_operands(a, left, b, right);
}

bool FormMatcher::same_operands(const Atom& a, const Scope& left, const Atom& b, const Scope& right) {
  const auto agree = [&](const Polynomial* ours, const Polynomial* theirs) {
    return same(*ours, left, *theirs, right);
  };
  // A negative base has a power only at a whole exponent, so no exponent may be off by a rounding.
  if (a.kind == Atom::Kind::Apply && a.tensor.op() == Op::Pow) {
    const bool allowed_rounding = std::exchange(allows_rounding_, false);
    const bool have_one_exponent = agree(a.operands[1], b.operands[1]);
    allows_rounding_ = allowed_rounding;
    return have_one_exponent && agree(a.operands[0], b.operands[0]);
  }
  if (std::ranges::equal(a.operands, b.operands, agree)) return true;
  return a.kind == Atom::Kind::Apply && has_flag(a.tensor.op(), Commutative) &&
         agree(a.operands[0], b.operands[1]) && agree(a.operands[1], b.operands[0]);
}

bool FormMatcher::same_index(UOp a, UOp b) {
  if (a == b) return true;
  const UOps nodes = toposort(std::array{a, b});
  UOps ranges;
  std::ranges::set_union(a.free_ranges(), b.free_ranges(), std::back_inserter(ranges), std::less());
  Sizes sizes;
  for (const UOp range : ranges) sizes.push_back(sizes_.at(range));
  // A few samples tell most indices apart, and spare the solver.
  for (uint64_t seed = 0; seed < kIndexSamples; ++seed) {
    const auto value_of = [&](int64_t least, int64_t greatest) {
      return std::min(greatest, least + 2 + static_cast<int64_t>(seed));
    };
    NodeValues values;
    for (size_t i = 0; i < ranges.size(); ++i) {
      SizeValues dims;
      for (const auto& [name, least, greatest] : sizes[i].variables()) dims[name] = value_of(least, greatest);
      const uint64_t size = std::max<int64_t>(sizes[i].at(dims), 1);
      values.emplace(ranges[i], Scalar::from_int(DType::Index, scrambled(seed, i) % size));
    }
    evaluate_terms(nodes, values, [&](UOp var) {
      const auto& bounds = var.arg_as<VarArg>();
      return Scalar::from_int(var.dtype(), value_of(bounds.min.value_or(0), bounds.max.value_or(INT32_MAX)));
    });
    if (values.at(a) != values.at(b)) return false;
  }
  return comparer_.same(a, b, elements_.is_live(ranges, sizes)).is_proved();
}

}  // namespace tenet::equiv
