#include <utility>

#include "verify/validate/firings/rechecker.h"
#include "verify/validate/tensors/same_tensor.h"
#include "verify/validate/validator.h"

namespace tenet {

void CompilationValidator::rule_fired(const Rule& rule, UOp before, UOp after) {
  if (skips(Firings)) return;
  const size_t number = rule_numbers_.try_emplace(&rule, rule_numbers_.size()).first->second;
  auto& batch = firings_[moves_tensors(rule) ? 0 : number % kBatches];
  batch.emplace_back(&rule, before, after);
  if (batch.size() > 1) return;
  ledger_.defer(Check::Firing, "rules", [this, &batch] {
    Rechecker scalars(licences_);
    std::optional<ElementComparer> tensors;
    for (const auto& [fired, left, right] : std::exchange(batch, {})) {
      const Ruling ruling = unknown_if_thrown([&] {
        if (!moves_tensors(*fired) || !licences_.covers(fired->needs()))
          return scalars.recheck(*fired, left, right);
        if (!tensors || tensors->licences() != fired->needs()) tensors.emplace(fired->needs());
        return same_tensor(*tensors, left, right);
      });
      ledger_.record(Check::Firing, fired->name(), ruling);
    }
  });
}

}  // namespace tenet
