#pragma once

// Decides whether rules are true. docs/proving.md says what each verdict claims.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "rules/language/rule.h"
#include "verify/replay/assignment.h"

namespace tenet {

/// From best to worst.
enum class Verdict : uint8_t { Proved, Bounded, Unknown, Vacuous, Refuted };

std::string_view name_of(Verdict verdict);
inline std::string_view format_as(Verdict verdict) { return name_of(verdict); }

/// Values on which the evaluator gave the two sides of a rule different results. All text is in the syntax
/// of the rule language.
struct Counterexample {
  struct Entry {
    std::string expression;
    std::string value;
    bool wrapped = false;  ///< the exact integer result did not fit in the type
  };

  Assignment assignment;
  std::vector<Entry> values;  ///< of the rule's variables: the assignment as text
  /// The steps of each side, innermost first. The last gives the side's value.
  std::vector<Entry> source;
  std::vector<Entry> result;
};

/// What cvc5 said of the obligations that Z3 proved.
struct SecondOpinion {
  int confirmed = 0;
  int undecided = 0;
  int disputed = 0;  ///< it found a solution. The verdict is then Unknown.

  SecondOpinion& operator+=(const SecondOpinion& other) {
    confirmed += other.confirmed;
    undecided += other.undecided;
    disputed += other.disputed;
    return *this;
  }
};

struct Judgement {
  Verdict verdict = Verdict::Proved;
  std::string types;            ///< of the first instance with this verdict, if it is worse than Bounded
  std::string reason;           ///< of Unknown and Vacuous; it may have several lines
  std::optional<int> max_rank;  ///< of Bounded
  bool over_reals = false;      ///< of Proved and Bounded: rounding was ignored
  std::optional<Counterexample> counterexample;  ///< of Refuted
  SecondOpinion second_opinion;                  ///< over all its types
};

struct ProverOptions {
  /// The most work that one query may take, in the solver's own units. Unlike time, it repeats.
  unsigned resource_limit = 16'000'000;
  /// The most wall-clock seconds for one rule at one choice of its types.
  double timeout = 60;
  /// Where proofs are kept between runs. If it is empty or unusable, none are.
  std::string cache_directory;
  /// If it is not empty, each obligation is written there as an SMT-LIB script, and the cache is not read.
  std::string export_directory;
  /// If it is not empty, this cvc5 is given each proved obligation too, and the cache is not read.
  std::string second_solver;
  /// 0 for one on each core.
  unsigned threads = 0;
  /// A request to stop has the effect of running out of time.
  std::stop_token stop;
  /// How many more samples a rule gets if the solver does not settle it at once.
  int further_samples = 20'000;
  /// How many rounds of the rising resource limit are tried. The first has 1/64 of it, and the third all.
  size_t rounds = 3;
  /// The most queries for one rule at one choice of its types. To use them up is to run out of time.
  int64_t most_queries = INT64_MAX;
  /// Whether counterexamples are shrunk, and undecided rules are tried at narrower types.
  bool explains = true;
};

/// Told of each rule's judgement as soon as it and all before it are known, one call at a time.
using JudgementListener = std::function<void(const Rule& rule, const Judgement& judgement)>;

/// For each rule, the worst judgement over its types. An imported rule is vacuous only if all its cases are.
std::vector<Judgement> prove_rules(std::span<const Rule> rules, const ProverOptions& options = {},
                                   const JudgementListener& listener = nullptr);

/// The rule as the rewriter may use it, given its judgement, which must be Proved or Bounded. Above its
/// bound, a bounded rule fires only once the solver has proved that use of it, with those very sizes and
/// lists.
Rule fit_for_use(const Rule& rule, const Judgement& judgement, const ProverOptions& options = {});

/// For people: the place, the verdict and the rule's name, and below them any reason or counterexample.
std::string describe(const Rule& rule, const Judgement& judgement);

}  // namespace tenet
