#pragma once

#include "verify/equiv/claim.h"
#include "verify/equiv/tensor_prover.h"

namespace tenet::equiv {

struct Proof {
  /// For each part of the claim. Only results whose types can never agree are Refuted.
  std::vector<Ruling> parts;
  std::vector<Lead> leads;
};

/// If there is a list of `scripts`, the queries that the rulings rest on are added to it.
Proof prove_claim(const Claim& claim, Licences licences, const Deadline& deadline,
                  std::vector<std::string>* scripts);

}  // namespace tenet::equiv
