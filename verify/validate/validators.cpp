#include "verify/validate/validators.h"

#include "verify/validate/firings.h"
#include "verify/validate/order/validator.h"
#include "verify/validate/safety/validator.h"
#include "verify/validate/tensors.h"
#include "verify/validate/values/validator.h"

namespace tenet {

Validation::Validation(Licences licences) {
  validators_.push_back(firing_validator(ledger_, licences));
  validators_.push_back(tensor_validator(ledger_, licences));
  validators_.push_back(std::make_unique<ValueValidator>(ledger_, licences));
  validators_.push_back(safety_validator(ledger_));
  validators_.push_back(order_validator(ledger_));
}

std::vector<Observer*> Validation::observers() const {
  std::vector<Observer*> all;
  all.reserve(validators_.size());
  for (const auto& validator : validators_) all.push_back(validator.get());
  return all;
}

const Ledger& Validation::settle(unsigned threads) {
  ledger_.settle(threads);
  return ledger_;
}

}  // namespace tenet
