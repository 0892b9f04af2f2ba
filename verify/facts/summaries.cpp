#include "verify/facts/summaries.h"

#include <array>

namespace tenet::facts_proof {

void Summaries::rely_on(const auto& choices, const auto& contract_at) {
  z3::expr applies = path_.query().truth(false);
  smt::Exprs promises;
  for (const auto& choice : choices) {
    const auto [premise, conclusion] = contract_at(choice);
    applies = smt::either(applies, premise);
    promises.push_back(z3::implies(premise, conclusion));
  }
  path_.require(applies, "a step is called within its contract");
  path_.learn(path_.query().all(promises));
}

z3::expr Summaries::given(const Residue& residue, const z3::expr& value) {
  const std::array arguments = {residue.modulus.on(path_), residue.remainder.on(path_), value};
  smt::Query& query = path_.query();
  return (residue.modulus == 1).on(path_) ||
         query.call("has_residue", arguments, query.context().bool_sort());
}

Bounds Summaries::bounds_of(Op op, const Bounds& a, const Bounds& b) {
  Bounds bounds = any_bounds();
  rely_on(pairs, [&](const Pair& values) { return of_bounds(op, a, b, bounds, values); });
  return bounds;
}

Bounds Summaries::high_product(const Bounds& a, const Bounds& b, int width) {
  Bounds bounds = any_bounds();
  rely_on(pairs, [&](const Pair& values) { return of_high_product(a, b, width, bounds, values); });
  return bounds;
}

Residue Summaries::residue_of(const Known& facts) {
  Residue residue = any_residue();
  rely_on(operands, [&](const z3::expr& value) { return of_residue_of(facts, residue, value); });
  return residue;
}

Residue Summaries::exact_residue(Op op, const Residue& a, const Residue& b) {
  Residue residue = any_residue();
  rely_on(std::span(pairs).first(1),
          [&](const Pair& values) { return of_exact_residue(op, a, b, residue, values); });
  return residue;
}

Residue Summaries::shared_residue(const Residue& a, const Residue& b) {
  Residue residue = any_residue();
  rely_on(std::array{a, b},
          [&](const Residue& held) { return of_shared_residue(a, b, held, residue, result.value()); });
  return residue;
}

Truth Summaries::excludes_zero(const Residue& residue) {
  smt::Query& query = path_.query();
  Truth excludes(path_, query.fresh("excludes_zero", query.context().bool_sort()));
  rely_on(std::array{residue}, [&](const Residue& only) { return of_excludes_zero(only, excludes); });
  return excludes;
}

Known Summaries::wrapped(DType type, const Bounds& bounds, const Residue& residue) {
  Known facts = any_facts(type);
  rely_on(exact_results, [&](const z3::expr& exact) {
    return of_wrapped(type, bounds, residue, facts, exact, result.value());
  });
  return facts;
}

}  // namespace tenet::facts_proof
