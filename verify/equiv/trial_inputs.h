#pragma once

// Inputs on which to run the programs of a claim.

#include "verify/equiv/claim.h"
#include "verify/equiv/samples.h"
#include "verify/equiv/structured_inputs.h"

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
  static constexpr size_t kStructures = StructuredValues::kStructures;

  explicit TrialInputs(const Claim& claim);

  /// Number 0 gives ordinary values and the defaults.
  std::optional<Inputs> structured(size_t number) const;
  /// With ordinary values for the rest. Throws InputError if one does not fit its input.
  std::optional<Inputs> completed(const Inputs& given) const;
  /// The seeds try every distribution in turn.
  std::optional<Inputs> random(uint64_t seed, const SizeValues& sizes = {}) const;
  std::optional<Inputs> following(const Lead& lead) const;

  /// What a run is given: a size that an input's shape shows is not named.
  Inputs without_shown_sizes(Inputs inputs) const;

 private:
  using Filler = std::function<Array(UOp param, const Shape& shape, uint64_t turn)>;

  Inputs filled(uint64_t seed, SizeValues sizes, const Filler& fill) const;
  Inputs drawn(Distribution distribution, uint64_t seed, SizeValues sizes) const;
  Inputs with_structure(size_t number, SizeValues sizes) const;
  /// The inputs that the first failing premise reads. Null if none fails.
  const std::vector<DeclaredInput>* blamed(const Inputs& inputs) const;
  std::optional<Inputs> mended(Inputs inputs, bool drops_signs) const;

  StructuredValues structures_;
  std::vector<DeclaredInput> params_;
  std::vector<SizeVar> variables_;
  UOp findings_;                                  ///< a Sink, unless there are no premises
  std::vector<std::vector<DeclaredInput>> read_;  ///< by each premise
};

}  // namespace tenet::equiv
