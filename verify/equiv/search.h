#pragma once

// Looks for an input on which two programs differ, by running them as written in the evaluator.

#include "verify/equiv/discrepancy.h"
#include "verify/equiv/equiv.h"
#include "verify/equiv/trial_inputs.h"
#include "verify/smt/deadline.h"

namespace tenet::equiv {

struct Mismatch {
  size_t part;         ///< of the claim
  std::string detail;  ///< how a result differs
  Difference difference;
};

/// The largest difference that was seen in a result.
struct Sighting {
  double difference = 0;  ///< infinite if only one of two values is finite
  double share = 0;       ///< the same, as a share of the result's largest finite element
  Inputs inputs;          ///< with every size by name
};

/// Each search tries inputs until some of the `open` parts fail, which are ascending. It gives the first
/// check that fails on that input, or else the results that differ.
class Search {
 public:
  Search(const Claim& claim, const EquivOptions& options, ConstantFolder& constants);

  /// From now on, even a very small difference in this result counts. That needs a reason, such as a constant
  /// that is known to differ, since it may also come from algebra that no proof could follow.
  void look_closely_at(size_t part) { suspects_.insert(part); }

  /// These two try ordinary inputs. The first runs only small programs.
  std::vector<Mismatch> before_proof(std::span<const size_t> open, const Deadline& deadline);
  std::vector<Mismatch> before_solver(std::span<const size_t> open, const Deadline& deadline);
  /// Tries ordinary inputs, the leads, inputs with structure, and then random ones.
  std::vector<Mismatch> after_proof(std::span<const size_t> open, std::span<const Lead> leads,
                                    const Deadline& deadline);

  /// By part, for those that were run.
  const std::map<size_t, Sighting>& sightings() const { return sightings_; }

 private:
  class Trials;

  std::vector<Mismatch> first_trials(std::span<const size_t> open, bool forms_have_failed,
                                     const Deadline& deadline);

  const Claim& claim_;
  const EquivOptions& options_;
  ConstantFolder& constants_;
  TrialInputs source_;
  std::set<size_t> suspects_;
  std::map<size_t, Sighting> sightings_;
};

/// Inputs with these sizes that pass the premises.
std::optional<Inputs> find_valid_inputs(const Claim& claim, const SizeValues& sizes,
                                        const Deadline& deadline);

/// What the evaluator's Cancellation throws in `cancelled_at`.
struct OutOfTime {};
Cancellation cancelled_at(const Deadline& deadline);

}  // namespace tenet::equiv
