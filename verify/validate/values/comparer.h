#pragma once

// Proves terms equal. It first pairs off the folds and stages of the two sides, and what is left, if it is
// not already one term, goes to the solver. It recurses only as deep as loops nest.

#include "ir/core/licence.h"
#include "verify/validate/values/queries.h"
#include "verify/validate/values/reader.h"

namespace tenet::values {

/// Whether the terms of a reduction by `op` may be taken in any order and grouping.
bool is_reorderable(Op op, DType type, Licences licences);

class Comparer {
 public:
  Comparer(Reader& reader, Licences licences, bool wants_scripts, const Deadline* deadline = nullptr)
      : reader_(reader),
        terms_(reader.terms()),
        licences_(licences),
        wants_scripts_(wants_scripts),
        queries_(deadline) {}

  /// Whether it can show that two values, or two effects, are the same wherever `given` holds. Two effects
  /// are if they leave the same values at the same indices. Throws GaveUp.
  bool prove(Term a, Term b, Term given);
  /// Whether it can show that no two trips of the effect write one element.
  bool prove_writes_once(Term effect);

  int64_t reductions() const { return reductions_; }
  const std::vector<std::string>& scripts() const { return scripts_; }
  /// What the first step that failed was to show.
  const std::string& obstacle() const { return obstacle_; }
  /// Where steps failed.
  const std::vector<Point>& suspects() const { return suspects_; }

 private:
  // comparer.cpp
  bool same(Term a, Term b, Term given);
  bool never(Term condition) { return same(condition, terms_.truth(false), terms_.truth(true)); }
  /// Runs a step, and forgets what it proved if it fails.
  bool attempt(const std::function<bool()>& step);
  bool fail(std::string_view obstacle);
  Term with_closures_of(Term model, Term term, Term given, bool model_is_left);
  Term condition_of_use(Term root, Term part);
  bool same_closures(Term a, Term b, Term given);
  bool solve(Term a, Term b, Term given);
  bool solve_by_cases(Term a, Term b, Term given);

  // folds.cpp
  /// A value as the terms that one op accumulates, in order, from a start.
  struct Accumulation {
    Term start;
    Parts parts;
    bool starts_from_zero = false;  ///< a float sum that takes in +0.0
    bool is_fused = false;          ///< a dot that may not be read as a sum of products
  };
  /// The op that the term accumulates with, if it is a Fold or combines Folds.
  static std::optional<Op> accumulating_op(Term term);
  bool same_folds(Term a, Term b, Term given);
  std::optional<Accumulation> accumulation_of(Term term, Op op, Term accumulator);
  Term step_of(const OpenFold& fold, DType type, Term accumulator);
  bool flatten(Accumulation& sum, Op op);
  bool same_terms(const Accumulation& a, const Accumulation& b, Op op, Term idle, Term given);
  Term with_short_folds_unrolled(Term term, Term other);

  // effects.cpp
  /// Conditions on the loops around two effects.
  struct Context {
    Term left_runs;
    Term right_runs;
    Term given;
  };
  bool same_effects(Term a, Term b, const Context& context);
  bool same_sequences(Parts left, Parts right, const Context& context);
  bool same_nests(const Part& left, const Part& right, const Context& context);
  bool same_within_shared_loops(const Part& left, const Part& right, const Context& context);
  bool same_stores(Term a, Term b, const Context& context);
  Term collide(Term first, Term second);

  Reader& reader_;
  Terms& terms_;
  Licences licences_;
  bool wants_scripts_;
  Queries queries_;

  bool unrolls_ = false;
  int depth_ = 0;
  int64_t effort_ = 0;
  int64_t reductions_ = 0;
  std::vector<std::string> scripts_;
  std::string obstacle_;
  std::vector<Point> suspects_;
};

}  // namespace tenet::values
