#pragma once

#include "verify/equiv/claim.h"
#include "verify/equiv/tensor_prover.h"

namespace tenet::equiv {

struct ProofTask {
  const Claim& claim;
  Licences licences;
  ConstantFolder& constants;
  UOps watched;              ///< tensors of either program
  std::set<size_t> refuted;  ///< results that need no effort, since they are known to differ
  bool uses_solver = false;  ///< or only normal forms
  /// If there is such a list, the queries that the rulings rest on are added to it.
  std::vector<std::string>* scripts = nullptr;
};

struct Proof {
  /// For each part of the claim. Only results whose types can never agree are Refuted.
  std::vector<Ruling> parts;
  std::vector<std::optional<Rounding>> roundings;
  std::set<size_t>
      with_other_constants;  ///< results that have tensors of one form, but with constants that differ
  std::vector<Lead> leads;
  /// Unless all is proved, the watched tensors that were found to have a counterpart in the other program.
  std::unordered_set<UOp> matched;
};

Proof prove_claim(const ProofTask& task, const Deadline& deadline);

}  // namespace tenet::equiv
