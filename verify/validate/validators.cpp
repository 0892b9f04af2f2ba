#include "verify/validate/validators.h"

#include "verify/validate/values/validator.h"

namespace tenet {

std::vector<std::unique_ptr<Observer>> all_validators(Ledger& ledger, Licences licences) {
  std::vector<std::unique_ptr<Observer>> validators;
  validators.push_back(firing_validator(ledger, licences));
  validators.push_back(tensor_validator(ledger, licences));
  validators.push_back(std::make_unique<ValueValidator>(ledger, licences));
  validators.push_back(safety_validator(ledger));
  validators.push_back(order_validator(ledger));
  return validators;
}

}  // namespace tenet
