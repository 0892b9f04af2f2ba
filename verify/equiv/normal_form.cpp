#include "verify/equiv/normal_form.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"

namespace tenet::equiv {
namespace {

constexpr size_t kMostTerms = 256;
constexpr size_t kMostPolynomials = 4'000;

void add_ranges(UOps& ranges, std::span<const UOp> more) {
  UOps all;
  std::ranges::set_union(ranges, more, std::back_inserter(all), std::less());
  ranges = std::move(all);
}

size_t hash_of_all(const auto& hashes, size_t seed) {
  return std::accumulate(hashes.begin(), hashes.end(), seed, hash_combine);
}

void append(auto& items, const auto& more) { items.insert(items.end(), more.begin(), more.end()); }

std::vector<Term> negated(std::vector<Term> terms) {
  for (Term& term : terms) term.scale = -term.scale;
  return terms;
}

std::vector<Term> sum(std::vector<Term> terms, const std::vector<Term>& more) {
  append(terms, more);
  return terms;
}

Term term_of_constant(UOp constant, const UOps& indices) {
  int exponent = 0;
  if (constant.is_const() && std::abs(std::frexp(constant.value().as_double(), &exponent)) == 0.5)
    return {.scale = constant.value().as_double()};
  return {.factors = {{constant, indices}}};
}

bool holds_zero(UOp constant) {
  if (constant.is_const()) return constant.value().as_double() == 0;
  const auto& array = constant.arg_as<Array>();
  for (int64_t position = 0; position < array.size(); ++position) {
    if (array.at(position).as_double() == 0) return true;
  }
  return false;
}

bool share_a_counter(const Polynomial& a, const Polynomial& b) {
  std::unordered_set<UOp> bound;
  for (const Term& term : a.terms) {
    for (const Counter& counter : term.counters) bound.insert(counter.range);
  }
  return std::ranges::any_of(b.terms, [&](const Term& term) {
    return std::ranges::any_of(term.counters, [&](const Counter& own) { return bound.contains(own.range); });
  });
}

}  // namespace

size_t Term::outline() const {
  std::multiset<size_t> outlines;
  for (const Atom* atom : atoms) outlines.insert(atom->outline);
  return hash_of_all(outlines, 1);
}

const Atom* NormalForms::kept(Atom atom) {
  std::vector<size_t> outlines;
  for (const Polynomial* operand : atom.operands) {
    outlines.push_back(operand->outline);
    add_ranges(atom.ranges, operand->ranges);
  }
  for (const UOp index : atom.indices) add_ranges(atom.ranges, index.free_ranges());
  size_t own = 0;
  if (atom.kind == Atom::Kind::Element) own = atom.tensor.id();
  if (atom.kind == Atom::Kind::Apply) {
    own = static_cast<size_t>(atom.tensor.op());
    if (has_flag(atom.tensor.op(), Commutative)) std::ranges::sort(outlines);
  }
  atom.outline =
      hash_of_all(outlines, hash_combine(static_cast<size_t>(atom.kind) + 1, hash_combine(1, own)));
  return &atoms_.emplace_back(std::move(atom));
}

const Polynomial& NormalForms::kept(Terms terms) {
  const auto has_lost_scale = [](const Term& term) { return !std::isnormal(term.scale); };
  if (terms.size() > kMostTerms || polynomials_.size() > kMostPolynomials ||
      std::ranges::any_of(terms, has_lost_scale))
    fail("it is too large to multiply out");
  Polynomial polynomial{std::move(terms)};
  std::set<size_t> outlines;
  for (const Term& term : polynomial.terms) {
    // A term of constants alone may be zero.
    if (!term.atoms.empty()) outlines.insert(term.outline());
    for (const Atom* atom : term.atoms) add_ranges(polynomial.ranges, atom->ranges);
    for (const Factor& factor : term.factors) {
      for (const UOp index : factor.indices) add_ranges(polynomial.ranges, index.free_ranges());
    }
  }
  polynomial.outline = hash_of_all(outlines, 1);
  return polynomials_.emplace_back(std::move(polynomial));
}

bool NormalForms::is_real(UOp tensor) const {
  return irregularities_ != nullptr && is_float(tensor.dtype()) &&
         !irregularity_of(tensor, *irregularities_).may_be_special;
}

const Polynomial& NormalForms::of(UOp tensor, const UOps& indices) {
  const std::pair key(tensor, tensor.shape().empty() ? UOps() : indices);
  if (const auto found = known_.find(key); found != known_.end()) return *found->second;
  return *(known_[key] = &kept(terms_of(tensor, key.second)));
}

NormalForms::Terms NormalForms::terms_of(UOp tensor, const UOps& indices) {
  const Op op = tensor.op();
  if (element_count(tensor.shape()) == 0) fail("it has no elements");
  if (op == Op::Const || op == Op::Data) {
    return is_real(tensor) ? Terms{term_of_constant(tensor, indices)}
                           : only({Atom::Kind::Constant, tensor, indices});
  }
  if (op == Op::Iota) return only({Atom::Kind::Position, tensor, indices});
  if (cuts_.contains(tensor) || tensor.sources().empty()) return only({Atom::Kind::Element, tensor, indices});
  if (has_flag(op, View)) return of(tensor[0], elements_.source_indices(tensor, indices)).terms;
  if (has_flag(op, Elementwise)) return of_elementwise(tensor, indices);
  if (op == Op::Reduce) return of_reduction(tensor, indices);
  if (op == Op::Pad) return of_pad(tensor, indices);
  if (op == Op::Gather) return of_gather(tensor, indices);
  fail("a `{}` has no normal form", op);
}

NormalForms::Terms NormalForms::of_elementwise(UOp tensor, const UOps& indices) {
  std::vector<const Polynomial*> operands;
  for (const UOp source : tensor.sources()) operands.push_back(&of(source, indices));
  if (is_real(tensor)) {
    const Polynomial& a = *operands.front();
    const Polynomial& b = *operands.back();
    switch (tensor.op()) {
      case Op::Neg: return negated(a.terms);
      case Op::Add: return sum(a.terms, b.terms);
      case Op::Sub: return sum(a.terms, negated(b.terms));
      case Op::Mul: return product(a, b);
      case Op::Div: return product(a, reciprocal(b));
      case Op::Fma: return sum(product(a, *operands[1]), b.terms);
      case Op::Cast:
        // Any other cast is there in order to round.
        if (is_float(tensor[0].dtype()) && bit_width(tensor.dtype()) > bit_width(tensor[0].dtype()))
          return a.terms;
        break;
      default: break;
    }
  }
  return only({Atom::Kind::Apply, tensor, {}, operands});
}

NormalForms::Terms NormalForms::of_reduction(UOp tensor, const UOps& indices) {
  const auto& [kind, axes] = tensor.arg_as<ReduceArg>();
  const Sizes sizes = tensor[0].sizes();
  UOps inner = indices;
  std::vector<Counter> counters;
  // A factor that is moved out of an empty sum would take its lack of a value with it.
  bool may_be_empty = false;
  for (const int64_t axis : axes) {
    const Size& size = sizes[axis];
    const UOp counter = elements_.any_indices({size == 1 ? 1 : std::max<int64_t>(size.greatest(), 2)})[0];
    inner.insert(inner.begin() + axis, counter);
    if (size != 1) counters.push_back({counter, size});
    may_be_empty |= size.least() == 0;
  }
  const Polynomial& summand = of(tensor[0], inner);
  if (kind != ReduceKind::Sum || !is_real(tensor) || may_be_empty)
    return only({Atom::Kind::Reduction, tensor, {}, {&summand}, counters});
  Terms terms = summand.terms;
  for (Term& term : terms) term.counters.insert(term.counters.begin(), counters.begin(), counters.end());
  return terms;
}

NormalForms::Terms NormalForms::of_pad(UOp tensor, const UOps& indices) {
  const UOps inner = elements_.source_indices(tensor, indices);
  const UOp inside = comparer_.simplified(elements_.is_within(inner, tensor[0].sizes()));
  const Polynomial& value = of(tensor[0], inner);
  if (inside == comparer_.graph().boolean(true)) return value.terms;
  return gated(value, {Atom::Kind::Padded, {}, {inside}});
}

/// As a sum over the axis, of which one term at most is picked.
NormalForms::Terms NormalForms::of_gather(UOp tensor, const UOps& indices) {
  const int64_t axis = tensor.arg_as<int64_t>();
  const Size size = tensor[0].sizes()[axis];
  UOps inner = indices;
  inner[axis] = elements_.any_indices({std::max<int64_t>(size.greatest(), 2)})[0];
  Terms terms =
      gated(of(tensor[0], inner), {Atom::Kind::Picked, {}, {inner[axis]}, {&of(tensor[1], indices)}});
  for (Term& term : terms) term.counters.push_back({inner[axis], size});
  return terms;
}

NormalForms::Terms NormalForms::gated(const Polynomial& value, const Atom& gate) {
  Terms terms = value.terms;
  for (Term& term : terms) {
    Atom atom = gate;
    const Atom* within = term.atoms.size() == 1 ? term.atoms[0] : nullptr;
    if (gate.kind == Atom::Kind::Padded && within != nullptr && within->kind == Atom::Kind::Padded) {
      atom.indices = {comparer_.simplified(gate.indices[0] & within->indices[0])};
      atom.operands = within->operands;
    } else {
      atom.operands.push_back(&kept(Terms{{.atoms = term.atoms}}));
    }
    term.atoms = {kept(std::move(atom))};
  }
  return terms;
}

NormalForms::Terms NormalForms::product(const Polynomial& a, const Polynomial& b) {
  if (share_a_counter(a, b))
    return {{.atoms = {kept({Atom::Kind::Group, {}, {}, {&a}}), kept({Atom::Kind::Group, {}, {}, {&b}})}}};
  if (a.terms.size() * b.terms.size() > kMostTerms) fail("it is too large to multiply out");
  Terms terms;
  for (const Term& left : a.terms) {
    for (const Term& right : b.terms) {
      Term& term = terms.emplace_back(left);
      term.scale *= right.scale;
      append(term.counters, right.counters);
      append(term.factors, right.factors);
      append(term.atoms, right.atoms);
      if (term.atoms.size() + term.factors.size() > kMostTerms) fail("it is too large to multiply out");
    }
  }
  return terms;
}

const Polynomial& NormalForms::reciprocal(const Polynomial& divisor) {
  // A factor may be moved out of padding, so it must have a value.
  const auto is_simple = [](const Term& term) {
    return term.counters.empty() && std::ranges::none_of(term.factors, &Factor::divides) &&
           std::ranges::none_of(term.factors, holds_zero, &Factor::constant);
  };
  if (divisor.terms.size() != 1 || !is_simple(divisor.terms[0]))
    return kept(only({Atom::Kind::Reciprocal, {}, {}, {&divisor}}));
  Term term = divisor.terms[0];
  term.scale = 1 / term.scale;
  for (Factor& factor : term.factors) factor.divides = true;
  for (const Atom*& atom : term.atoms)
    atom = kept({Atom::Kind::Reciprocal, {}, {}, {&kept(Terms{{.atoms = {atom}}})}});
  return kept(Terms{term});
}

}  // namespace tenet::equiv
