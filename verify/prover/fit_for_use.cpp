#include "verify/prover/fit_for_use.h"

#include <algorithm>

#include "verify/prover/instance_prover.h"

namespace tenet {

Rule fit_for_use(const Rule& rule, const Judgement& judgement, const ProverOptions& options) {
  if (judgement.verdict == Verdict::Proved) return rule;
  if (!judgement.max_rank)
    fail<InternalError>("`{}` is {}, so it cannot be used", rule.name(), judgement.verdict);
  return rule.validated_by([options, needs = rule.needs(), bound = *judgement.max_rank](
                               const RuleInstance& instance, const TensorUse& use) {
    return std::ranges::max(use.ranks) <= bound ||
           prove_case(instance, needs, {.ranks = use.ranks, .lists = use.lists}, options);
  });
}

}  // namespace tenet
