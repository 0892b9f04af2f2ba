#include <array>
#include <utility>

#include "verify/validate/firings/rechecker.h"
#include "verify/validate/tensors/same_tensor.h"
#include "verify/validate/validators.h"

namespace tenet {
namespace {

/// A batch has one solver. All firings of a rule go to the same batch, so that equal ones are decided once.
constexpr size_t kBatches = 4;

struct Firing {
  const Rule* rule;
  UOp before;
  UOp after;
};

using Batch = std::vector<Firing>;

void recheck_all(const Batch& batch, Licences licences, Ledger& ledger) {
  Rechecker scalars(licences);
  std::optional<ElementComparer> tensors;
  for (const Firing& firing : batch) {
    const Rule& rule = *firing.rule;
    const Ruling ruling = unknown_if_thrown([&] {
      if (!moves_tensors(rule) || !licences.covers(rule.needs()))
        return scalars.recheck(rule, firing.before, firing.after);
      if (!tensors || tensors->licences() != rule.needs()) tensors.emplace(rule.needs());
      return same_tensor(*tensors, firing.before, firing.after);
    });
    ledger.record(Check::Firing, rule.name(), ruling);
  }
}

class FiringValidator : public Observer {
 public:
  FiringValidator(Ledger& ledger, Licences licences) : ledger_(ledger), licences_(licences) {}

  void rule_fired(const Rule& rule, UOp before, UOp after) override {
    const size_t number = numbers_.try_emplace(&rule, numbers_.size()).first->second;
    Batch& batch = batches_[moves_tensors(rule) ? 0 : number % kBatches];
    if (batch.empty()) {
      ledger_.defer(Check::Firing, "rules",
                    [this, &batch] { recheck_all(std::exchange(batch, {}), licences_, ledger_); });
    }
    batch.push_back({&rule, before, after});
  }

 private:
  Ledger& ledger_;
  Licences licences_;
  std::unordered_map<const Rule*, size_t> numbers_;
  std::array<Batch, kBatches> batches_;
};

}  // namespace

std::unique_ptr<Observer> firing_validator(Ledger& ledger, Licences licences) {
  return std::make_unique<FiringValidator>(ledger, licences);
}

}  // namespace tenet
