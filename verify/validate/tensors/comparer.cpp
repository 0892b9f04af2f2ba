#include "verify/validate/tensors/comparer.h"

#include "rules/engine/shipped.h"
#include "verify/validate/values/decide.h"

namespace tenet {

ElementComparer::ElementComparer(Licences licences, std::vector<std::string>* scripts,
                                 const Deadline* deadline)
    : licences_(licences),
      scripts_(scripts),
      deadline_(deadline),
      rechecker_(licences),
      rules_(shipped_rules_of(Phase::Kernels), licences),
      rewriter_(rules_, [this](const Rule& rule, UOp before, UOp after) {
        const Ruling ruling = rechecker_.recheck(rule, before, after);
        if (!ruling.is_proved())
          fail<InternalError>("a firing of `{}` is {}: {}", rule.name(), ruling.verdict, ruling.detail);
      }) {}

Ruling ElementComparer::same(UOp left, UOp right, UOp assumption) {
  const UOps key{left, right, assumption};
  if (const auto found = answers_.find(key); found != answers_.end()) return found->second;
  const auto decide = [&](UOp a, UOp b) -> Ruling {
    if (a == b && scripts_ == nullptr) return {};
    return values::same_value(a, b, assumption, licences_, scripts_, deadline_);
  };
  Ruling ruling = decide(left, right);
  if (!ruling.is_proved()) {
    // Float ops have no meaning for `same_value`, but the tables know some of their laws.
    const UOp simple_left = simplified(left);
    const UOp simple_right = simplified(right);
    if (simple_left != left || simple_right != right) {
      const Ruling again = decide(simple_left, simple_right);
      if (again.is_proved() || !ruling.is_refuted()) ruling = again;
    }
  }
  answers_.emplace(key, ruling);
  return ruling;
}

}  // namespace tenet
