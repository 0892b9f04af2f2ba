#include "verify/validate/safety/packing.h"

#include <algorithm>

#include "ir/core/pitch.h"

namespace tenet::safety {
namespace {

using values::Kind;

/// The sum of the monomials that hold `symbol` and a multiple of `scale`, each without them.
Term quotient(Terms& terms, Term polynomial, Term symbol, int64_t scale) {
  const bool is_sum = polynomial->kind == Kind::Linear;
  const TermList monomials = is_sum ? polynomial->operands : TermList{polynomial};
  Term sum = terms.index(0);
  for (size_t i = 0; i < monomials.size(); ++i) {
    const int64_t weight = is_sum ? polynomial->weights[i] : 1;
    TermList factors = monomials[i]->is(Op::Mul) ? monomials[i]->operands : TermList{monomials[i]};
    const auto found = std::ranges::find(factors, symbol);
    if (found == factors.end() || weight % scale != 0) continue;
    factors.erase(found);
    Term product = terms.index(weight / scale);
    for (const Term factor : factors) product = terms.apply(Op::Mul, product, factor);
    sum = terms.apply(Op::Add, sum, product);
  }
  return sum;
}

}  // namespace

// The quotients are only proposals: each remainder is whatever they leave of the offset.
void unpack(Access& access, Symbols& symbols) {
  Terms& terms = symbols.terms();
  const std::vector<AxisGroup> groups = axis_groups(access.buffer);
  if (std::ranges::count(access.buffer.shape(), 0) != 0 || groups.empty()) return;
  Term rest = std::exchange(access.offset, terms.index(0));
  int64_t stride = 1;
  for (size_t i = groups.size(); i-- > 0;) {
    const AxisGroup& group = groups[i];
    Term part = rest;
    if (i > 0) {
      const Term pitch = symbols.reader().size(Size(pitch_of(group.size)));
      rest = quotient(terms, part, pitch, group.inner);
      const Term rows = terms.apply(Op::Mul, terms.apply(Op::Mul, rest, pitch), terms.index(group.inner));
      part = terms.apply(Op::Sub, part, rows);
    }
    const int64_t bound = access.buffer.shape()[group.first] * group.inner;
    const Term end = access.stores()
                         ? terms.apply(Op::Mul, symbols.reader().size(group.size), terms.index(group.inner))
                         : terms.index(bound);
    access.keeps_to_rows = terms.both(access.keeps_to_rows,
                                      terms.both(terms.less(terms.index(-1), part), terms.less(part, end)));
    access.offset = terms.with_digit(part, stride, access.offset);
    access.digits.push_back(part);
    stride *= bound;
  }
}

}  // namespace tenet::safety
