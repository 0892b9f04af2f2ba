#pragma once

// Checks of one compilation. The passes choose, unproved; each validator checks what they chose.

#include <memory>

#include "ir/core/licence.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// Every validator, and their one ledger. The Graph and the rules of the compilation must outlive it.
class Validation {
 public:
  /// `licences` are those that the compilation was granted.
  explicit Validation(Licences licences);

  /// For the compilation's options.
  std::vector<Observer*> observers() const;
  /// Decides every obligation so far.
  const Ledger& settle(unsigned threads = 0);

 private:
  Ledger ledger_;
  std::vector<std::unique_ptr<Observer>> validators_;
};

}  // namespace tenet
