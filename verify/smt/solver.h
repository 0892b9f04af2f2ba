#pragma once

// The door to Z3: no header outside smt/ names its types.

#include <chrono>
#include <memory>

#include "verify/cache.h"
#include "verify/plan.h"
#include "verify/reading.h"
#include "verify/replay/assignment.h"
#include "verify/smt/encoding.h"

namespace tenet::smt {

struct Question {
  enum class Kind : uint8_t {
    CanFail,   ///< whether the rule is false anywhere in the case
    CanApply,  ///< whether it claims anything anywhere in the case
  };

  Kind kind;
  const Reading& reading;
  const Case& part;
  Encoding encoding;
};

struct Answer {
  enum class Kind : uint8_t {
    No,
    Maybe,  ///< the encoding has a solution, which means nothing until it is replayed
    Undecided,
  };

  Kind kind;
  std::optional<Assignment> solution;  ///< of Maybe, unless it is too large to replay
  std::string reason;                  ///< of Undecided
};

/// Answers the questions about one rule instance, on one thread.
class Solver {
 public:
  /// Every question is Undecided once `seconds` have passed.
  Solver(ProofCache& cache, double seconds);
  ~Solver();

  /// With a `resource_limit` of 0, this only simplifies the query and looks in the cache.
  Answer ask(const Question& question, unsigned resource_limit);

  bool is_out_of_time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenet::smt
