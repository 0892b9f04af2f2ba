#pragma once

// Rewrite rules, and what the prover says of them.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace tenet::api {

/// The library's own way into its classes.
struct Access;

/// From best to worst. docs/proving.md says what each claims.
enum class Verdict : uint8_t { Proved, Bounded, Unknown, Vacuous, Refuted };

/// As in "proved".
std::string to_string(Verdict verdict);

struct RuleDefinition {
  std::string text;
  std::string file;
  int line = 0;  ///< this and the column count from 1
  int column = 0;
  std::string types;     ///< as in "ints, index" or "T in floats; U in i32"
  std::string licences;  ///< those that it needs, as in "reassoc, no_nans"
};

/// One line of a counterexample, in the rule language.
struct TermValue {
  std::string expression;
  std::string value;
  bool wrapped = false;  ///< the exact integer result did not fit in the type
};

/// Something about a rule that has no bearing on its truth.
struct Lint {
  std::string kind;     ///< "never-fires", "may-not-terminate" or "may-panic"
  std::string message;  ///< a clause that follows the rule's name
};

/// What cvc5 said of a rule's obligations, under `ProverOptions::recheck`.
struct Recheck {
  int confirmed = 0;
  int undecided = 0;
  int disputed = 0;  ///< it found a solution where Z3 found none. The verdict is then Unknown.
};

struct Proof {
  std::string rule;  ///< as in "divmod.nested"
  Verdict verdict;
  /// Of a refuted rule: the value of each variable, in the rule language.
  std::map<std::string, std::string> counterexample;
  std::string text;  ///< what `tenet prove` prints
  RuleDefinition definition = {};
  std::string scope = {};            ///< the verdict in full, as in "proved at any rank over the reals"
  std::string types = {};            ///< the first at which it is worse than Bounded
  std::string reason = {};           ///< of Unknown and Vacuous
  std::optional<int> max_rank = {};  ///< of Bounded
  bool over_reals = false;           ///< rounding was ignored, as the rule's licence allows
  /// The counterexample in order: the variables, and each side's terms from the innermost to the whole.
  std::vector<TermValue> variables = {};
  std::vector<TermValue> source_steps = {};
  std::vector<TermValue> result_steps = {};
  std::vector<Lint> warnings = {};
  Recheck recheck = {};
  bool was_read = true;  ///< false for another engine's rule that could not be. The verdict is then Unknown.
};

/// As in "90 rules: 78 proved, 12 bounded".
std::string summary_of(const std::vector<Proof>& proofs);

struct Inference {
  Proof proof;  ///< of the rule as it stands, with the text of `tenet infer`
  /// Of a refuted rule: clauses under which it is proved, and licences that would do in their place.
  std::vector<std::string> guard;
  std::vector<std::string> licences;
  std::vector<std::string> added = {};     ///< the clauses of the guard that are new
  std::vector<std::string> unproved = {};  ///< weaker ones, which passed every test but were not proved
  size_t examples = 0;                     ///< how many were found on which the rule is true
  size_t admitted = 0;                     ///< how many of those the guard admits
  std::string reason = {};                 ///< why there is no guard
};

/// The folder of the user's cache of this name, by the XDG convention; empty if the environment names none.
/// The command keeps "proofs" and "compiled".
std::string user_cache(const std::string& name);

struct ProverOptions {
  double timeout = 60;  ///< seconds, for one rule at one type; for `infer`, for one rule
  /// Where proofs are kept between processes. If it is empty, none are.
  std::string cache_directory = user_cache("proofs");
  std::stop_token stop = {};
  unsigned jobs = 0;  ///< threads; 0 is one for each core
  bool lints = true;  ///< whether `prove` adds warnings, which the shipped rules never get
  /// If it is not empty, `prove` writes each obligation to this folder as SMT-LIB, and reads no cache.
  std::string smt_lib = {};
  /// Is given each proof in order, as soon as it is known and before it has warnings. The calls come one at
  /// a time, on any thread.
  std::function<void(const Proof&)> on_proof = {};
  /// Whether `prove` gives each obligation to `cvc5` too, and reads no cache. It throws MissingError if that
  /// program is not on the PATH.
  bool recheck = false;
};

/// One of `count` parts of some work, from 0.
struct Shard {
  int64_t index = 0;
  int64_t count = 1;
};

/// The tables of `.rules` files, or the rules of another engine. Threads may share one.
class Rules {
 public:
  /// Errors give their places under this name.
  static Rules parse(std::string text, std::string name = "<rules>");
  static Rules load(const std::string& path);
  /// Throws InputError with the errors of every file.
  static Rules load_all(const std::vector<std::string>& paths);
  /// The same, where a `.egg` or `.rs` file holds egg's or egglog's rewrites. Every file may call the
  /// functions of the `preludes`, each a path or a shipped one's name.
  static Rules load_all(const std::vector<std::string>& paths, const std::vector<std::string>& preludes);
  /// The mid-end rules under Cranelift's `codegen/src` folder. The `preludes` add to the helpers that are
  /// known.
  static Rules load_isle(const std::string& folder, const std::vector<std::string>& preludes = {});
  static Rules shipped();

  size_t size() const;
  /// Those whose names, with or without their tables, match a glob (all, if there is none), dealt out in turn
  /// to the shards. Throws InputError if a glob matches nothing.
  Rules select(const std::vector<std::string>& globs, Shard shard = {}) const;

  /// A `.rules` file that says what another engine's rules were read as. Throws InputError for any others.
  std::string translation() const;

  /// One for each rule, in order.
  std::vector<Proof> prove(const ProverOptions& options = {}) const;
  std::vector<Inference> infer(const ProverOptions& options = {}) const;

 private:
  friend Access;
  Rules() = default;
  std::shared_ptr<void> held_;
};

}  // namespace tenet::api
