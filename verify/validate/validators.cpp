#include "verify/validate/validators.h"

// firings

// tensors

// values

// safety

// order

namespace tenet {

Validation::Validation([[maybe_unused]] Licences licences) {
  // firings

  // tensors

  // values

  // safety

  // order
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
