#pragma once

// Values on which the evaluator finds a rule true, and values on which it finds it false.

#include <map>
#include <random>
#include <set>

#include "verify/replay/replay.h"

namespace tenet::infer {

struct Example {
  size_t instance;
  Assignment assignment;
};
using Examples = std::vector<Example>;

/// All satisfy the rule's own guard, and no two are the same.
struct Evidence {
  Examples holding;
  Examples failing;
};

/// The first value of a variable at which the rule fails, on the way up or down from small ones.
struct Boundary {
  std::string variable;
  Scalar value;
  bool is_upper;
};

/// Tests one rule. It gives the same examples in every run.
class Explorer {
 public:
  /// The rule must outlive this.
  explicit Explorer(const Rule& rule);

  bool fails_on(const Example& example) const { return test(example) >= ReplayOutcome::FarApart; }

  /// A spread of small, large and edge values at every type. `seeds` are known to satisfy the guard.
  Evidence survey(const Examples& seeds);

  /// Wanders from the seeds, one variable at a time, and gives up to `most` examples that fail.
  Examples failures_near(const Examples& seeds, size_t most);

  /// Those that do not depend on the other variables.
  std::vector<Boundary> boundaries(const Examples& failing) const;

  /// The judgement's counterexample, if it has one that has no tensors or lists.
  Examples examples_in(const Judgement& judgement) const;

 private:
  enum class Scale : uint8_t { Tiny, Small, Medium, Wild };

  struct Setup {
    std::vector<Reading> readings;
    std::vector<int> free;  ///< the scalar variables that may take any value
  };

  ReplayOutcome test(const Example& example) const;
  /// Files a new example under its finding, where there is room, and gives that finding.
  ReplayOutcome record(const Example& example, Evidence& evidence, size_t most_holding, size_t most_failing);
  void wander(Examples pool, Evidence& evidence, size_t most_holding, size_t most_failing);
  std::optional<Scalar> first_failure(Example example, int variable) const;

  int64_t below(size_t count) { return static_cast<int64_t>(random_() % count); }
  Scalar draw(DType type, Scale scale);
  void change_one(Example& example);

  const Rule& rule_;
  std::vector<Setup> setups_;  ///< by instance
  std::map<DType, std::vector<Scalar>> edges_;
  std::set<size_t> seen_;  ///< hashes of the examples so far
  std::mt19937_64 random_;
};

}  // namespace tenet::infer
