#pragma once

// Puts questions about rules to Z3, without exposing its types.

#include <memory>
#include <stop_token>

#include "verify/prover/plan.h"
#include "verify/prover/reading.h"
#include "verify/replay/assignment.h"
#include "verify/smt/answer.h"
#include "verify/smt/encoding.h"

namespace tenet::smt {

struct Question {
  enum class Kind : uint8_t {
    CanFail,   ///< whether the rule is false anywhere in the case
    CanApply,  ///< whether it claims anything anywhere in the case
  };

  Kind kind;
  const Reading& reading;
  Case part;
  Encoding encoding;
};

/// A model means nothing until it is replayed. One that is too large to replay is left out.
using RuleAnswer = Answer<std::optional<Assignment>>;

/// The queries found to have no solution. A rule often makes the same one at each of its types.
/// Threads may share one.
class ProvedQueries {
 public:
  ProvedQueries();
  ~ProvedQueries();

 private:
  friend class RuleSolver;
  class Archive;
  std::unique_ptr<Archive> archive_;
};

/// Answers the questions about one rule instance, on one thread.
class RuleSolver {
 public:
  /// Every question is Unknown once `seconds` have passed, `most_queries` are asked, or a stop is
  /// requested.
  RuleSolver(ProvedQueries& proved, double seconds, std::stop_token stop = {},
             int64_t most_queries = INT64_MAX);
  ~RuleSolver();

  /// `resource_limit` is in the solver's own units, and positive.
  RuleAnswer ask(const Question& question, unsigned resource_limit);

  bool is_out_of_time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The question as an SMT-LIB script. It is empty if there is no encoding, or none within the time.
std::string script(const Question& question, double seconds);

/// The solver's name and version.
std::string version();

}  // namespace tenet::smt
