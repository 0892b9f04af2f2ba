#pragma once

// Inputs on which to run the programs of a claim.

#include "verify/equiv/claim.h"
#include "verify/equiv/samples.h"

namespace tenet::equiv {

/// The part of an input that a solver has proposed.
struct Lead {
  struct Element {
    std::string input;
    Ints index;
    Scalar value;
  };

  SizeValues sizes;
  std::vector<Element> elements;
};

/// What it gives passes the claim's premises, or else it gives nothing. Each size is there by name, so that
/// any part of a program can be evaluated.
class TrialInputs {
 public:
  explicit TrialInputs(const Claim& claim);

  /// The first seed gives ordinary values and the defaults, and the next ones try every distribution in turn.
  std::optional<Inputs> random(uint64_t seed, const SizeValues& sizes = {}) const;
  std::optional<Inputs> following(const Lead& lead) const;

  /// What a run is given: a size that an input's shape shows is not named.
  Inputs without_shown_sizes(Inputs inputs) const;

 private:
  Inputs drawn(Distribution distribution, uint64_t seed, SizeValues sizes) const;
  /// The inputs that the first failing premise reads. Null if none fails.
  const std::vector<DeclaredInput>* blamed(const Inputs& inputs) const;
  std::optional<Inputs> mended(Inputs inputs, bool drops_signs) const;

  std::vector<DeclaredInput> params_;
  std::vector<SizeVar> variables_;
  UOp findings_;                                  ///< a Sink, unless there are no premises
  std::vector<std::vector<DeclaredInput>> read_;  ///< by each premise
};

}  // namespace tenet::equiv
