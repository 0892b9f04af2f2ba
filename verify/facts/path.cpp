#include "verify/facts/path.h"

#include <algorithm>

#include "verify/smt/solver.h"

namespace tenet::facts_proof {
namespace {

/// One more than the code's own, so that a sum which would overflow there does not here.
constexpr unsigned kNumberBits = 129;

/// In the solver's own units, which repeat.
constexpr unsigned kQuickLimit = 100'000;
constexpr unsigned kThoroughLimit = 5'000'000;

std::string values_in(const z3::model& model) {
  std::string text;
  for (unsigned i = 0; i < model.num_consts(); ++i) {
    const z3::func_decl symbol = model.get_const_decl(i);
    text += fmt::format(" {} = {};", symbol.name().str(), model.get_const_interp(symbol).to_string());
  }
  return text;
}

}  // namespace

struct Path::Search {
  z3::context context;
  smt::Solver quick{context, smt::Tactic::Incremental, kQuickLimit};
  std::vector<bool> decisions;  ///< of the current path; each true one has yet to be tried as false
  Ruling ruling;

  void refute(const z3::expr& formula, Numbers numbers, std::string_view what) {
    const smt::Tactic tactic = numbers == Numbers::Bits ? smt::Tactic::FactBits : smt::Tactic::FactIntegers;
    const smt::ModelAnswer answer = smt::Solver(context, tactic, kThoroughLimit).check(formula);
    if (answer.is_sat())
      ruling = Ruling::refuted(fmt::format("not shown: {}, at{}", what, values_in(*answer.model)));
    if (answer.is_unknown()) ruling = Ruling::unknown(fmt::format("not shown: {}", what));
  }

  bool has_failed() const { return !ruling.is_proved(); }

  /// Gives false once every path has been taken.
  bool advance() {
    while (!decisions.empty() && !decisions.back()) decisions.pop_back();
    if (!decisions.empty()) decisions.back() = false;
    return !decisions.empty();
  }
};

Ruling Path::explore(Numbers numbers, const std::function<void(Path&)>& code) {
  Search search;
  try {
    do {
      Path path(search, numbers);
      code(path);
      path.settle_claims();
    } while (!search.has_failed() && search.advance());
  } catch (const z3::exception& error) {
    return Ruling::unknown(fmt::format("the solver failed: {}", error.msg()));
  }
  return search.ruling;
}

Path::Path(Search& search, Numbers numbers)
    : search_(search),
      numbers_(numbers),
      query_(search.context),
      theory_(query_, {.wrapped_integers = numbers == Numbers::Integers}, false) {}

z3::sort Path::number_sort() const {
  return numbers_ == Numbers::Bits ? search_.context.bv_sort(kNumberBits) : search_.context.int_sort();
}

z3::expr Path::number(Wide value) const {
  const std::string digits = fmt::format("{}", value);
  return smt::checked(search_.context, Z3_mk_numeral(search_.context, digits.c_str(), number_sort()));
}

z3::expr Path::unknown(std::string_view stem) { return query_.fresh(stem, number_sort()); }

z3::expr Path::number_of(DType type, const z3::expr& value) {
  if (type == DType::Bool) return z3::ite(value, number(1), number(0));
  if (numbers_ != Numbers::Bits) return theory_.apply(Op::Cast, type, DType::Index, {value});
  const unsigned extra = kNumberBits - bit_width(type);
  return is_signed(type) ? z3::sext(value, extra) : z3::zext(value, extra);
}

z3::expr Path::exact(Op op, const z3::expr& a, const z3::expr& b) {
  return theory_.apply(op, DType::Index, DType::Index,
                       info(op).arity == 1 ? smt::Exprs{a} : smt::Exprs{a, b});
}

bool Path::decide(const z3::expr& condition) {
  if (decisions_made_ == search_.decisions.size()) search_.decisions.push_back(true);
  const bool taken = search_.decisions[decisions_made_++];
  known_.push_back(taken ? condition : !condition);
  return taken;
}

void Path::learn(const z3::expr& fact) {
  // While decisions are being replayed, an earlier run has been here and settled the same claims.
  if (decisions_made_ == search_.decisions.size()) settle_claims();
  claims_.clear();
  known_.push_back(fact);
}

void Path::settle_claims() {
  if (claims_.empty() || search_.has_failed()) return;
  const z3::expr known = query_.definitions() && query_.all(known_);
  smt::Exprs terms;
  for (const Claim& claim : claims_) terms.push_back(claim.term);
  const z3::expr goal = query_.all(terms).simplify();
  if (goal.is_true() || search_.quick.is_unsat(known && !goal)) return;
  for (const auto& [term, what] : claims_) {
    if (!search_.has_failed()) search_.refute(known && !term, numbers_, what);
  }
}

void Path::note_multiple(const z3::expr& multiple, const z3::expr& divisor, const z3::expr& factor) {
  multiples_.push_back({multiple, divisor, factor});
}

z3::expr Path::cofactor(const z3::expr& multiple, const z3::expr& divisor) const {
  if (z3::eq(multiple, divisor)) return number(1);
  const auto found = std::ranges::find_if(
      multiples_, [&](const Multiple& known) { return z3::eq(known.multiple, multiple); });
  return found == multiples_.end() ? number(0) : found->factor * cofactor(found->divisor, divisor);
}

}  // namespace tenet::facts_proof
