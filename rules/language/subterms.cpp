#include "rules/language/subterms.h"

namespace tenet {
namespace {

void add_chain_terms(const Term& term, Op op, std::vector<const Term*>& terms) {
  if (!applies(term, op) || has_rest(term)) return terms.push_back(&term);
  for (const Term& operand : term.operands) add_chain_terms(operand, op, terms);
}

}  // namespace

std::vector<const Term*> terms_before_rest(const Term& pattern) {
  std::vector<const Term*> terms;
  add_chain_terms(pattern.operands[0], pattern.op, terms);
  return terms;
}

}  // namespace tenet
