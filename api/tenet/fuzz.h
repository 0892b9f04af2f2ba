#pragma once

// Holding back ends, the prover and the rewriter against the evaluator. docs/fuzzing.md is the guide.

#include <array>

#include <tenet/program.h>

namespace tenet::api {

enum class FailureKind : uint8_t { Mismatch, Error, Crash, Hang };

/// As in "mismatch".
std::string to_string(FailureKind kind);

struct Failure {
  int64_t number;  ///< of its case
  std::string message;
  std::string reproducer;  ///< shrunk, as a `.tenet` file
  FailureKind kind = FailureKind::Mismatch;
  int64_t ops = 0;           ///< in the reproducer
  std::string blame = {};    ///< the rule, pass or loop action at fault, if that was worked out
  std::string group = {};    ///< the same for failures that look like one fault
  std::string command = {};  ///< a command line that runs the whole case again
  /// For a command: the names and bytes of files that show the failure with no need of Tenet.
  std::map<std::string, std::string> bug_report = {};
};

struct FuzzReport {
  int64_t cases = 0;
  int64_t declined = 0;
  double seconds = 0;
  std::vector<Failure> failures = {};  ///< by number
  /// Cases that had a result of which no element could be judged. They have neither failed nor passed.
  int64_t unjudged = 0;
  int64_t unjudged_elements = 0;  ///< this and the next count in the cases that did not fail
  int64_t judged_elements = 0;
  int64_t with_reductions = 0;
  bool was_interrupted = false;
  std::map<int64_t, int64_t> op_counts = {};  ///< how many cases had each number of ops
  /// How many cases reached each op at each type, each loop action, and each rule.
  std::array<std::map<std::string, int64_t>, 3> coverage = {};
  int64_t known = 0;  ///< cases that failed as `known_failures` foresaw. They are not among the failures.

  /// Whether there were cases, and none passed or failed.
  bool has_judged_nothing() const;
  int64_t median_ops() const;
  double share_with_reductions() const;
  /// The positions of the failures in each group, with the one that has the fewest ops first.
  std::vector<std::vector<size_t>> groups() const;
  /// Adds the counts, time and failures of another campaign or shard.
  void merge(const FuzzReport& other);
};

/// What a campaign's cases are made of.
enum class Programs : uint8_t {
  Primitives,  ///< Tenet's own ops
  Models,      ///< whole ONNX operators
  Control,     ///< Tenet's own ops, with a loop and a computed size in each program
};

struct FuzzOptions {
  Options subject = {.math = Math::Exact};
  uint64_t seed = 0;
  int64_t cases = 1000;                ///< in all the shards together
  std::optional<double> seconds = {};  ///< no case is started after this long
  size_t most_failures = 10;           ///< nor once this many have failed
  int devices = 1;                     ///< above 1, programs are sharded over up to this many
  bool gradients = false;              ///< holds their derivatives against finite differences
  std::stop_token stop = {};
  std::optional<int64_t> only_case = {};  ///< runs the case of this number, and no other
  Shard shard = {};
  int jobs = 0;         ///< how many cases run at once; 0 is one for each core
  double timeout = 60;  ///< a case that takes more seconds is a hang
  bool shrinks = true;
  std::string command = {};  ///< a shell command that runs ONNX models, to test in place of `subject`
  bool forks = false;        ///< forks for a GPU too, which needs a process that has not yet used one
  /// These two are called on a thread of the library's. The first is given each failure, and the report that
  /// now holds it. The second is called a few times a second, and by giving false interrupts the campaign.
  std::function<void(const Failure&, const FuzzReport&)> on_failure = {};
  std::function<bool(const FuzzReport&)> on_progress = {};
  bool named_ops = false;                 ///< for `fuzz_rules`: only rules that call a named op
  std::optional<Programs> programs = {};  ///< by default, models for a `command` and primitives otherwise
  bool optimizes = false;  ///< whether the `command` gives back an optimised model, for `equiv` to judge
  /// What models may hold. The first two are globs, and an empty list admits all.
  std::vector<std::string> operators = {};
  std::vector<std::string> skipped_operators = {};
  std::vector<std::string> types = {};  ///< as in "f32"
  /// A command's float passes if it is off by at most this share of the largest in its result.
  std::optional<double> tolerance = {};
  std::vector<std::string> known_failures = {};  ///< globs of groups, which are counted but not reported

  bool takes_models() const { return programs ? programs == Programs::Models : !command.empty(); }
};

/// For `known_failures`: the lines of a text file, apart from blank ones and those that start with `#`.
std::vector<std::string> read_known_failures(const std::string& path);

/// Holds a back end against the evaluator on random programs. Cases run in other processes, so a crash or a
/// hang is a Failure too. They are forks of this one. For "cuda" and "ptx" they are runs of the `tenet`
/// command that was installed with the library, unless the subject sets `arch` or a field that follows it.
FuzzReport fuzz(const FuzzOptions& options = {});

/// The same for another compiler, as `tenet fuzz --exec` judges one: on programs that `to_onnx` takes, and
/// with ONNX's tolerances. It runs on this thread, so a crash is the caller's. Of the options, only `seed`,
/// `cases`, `seconds`, `most_failures` and `stop` apply.
FuzzReport fuzz_onnx(const Backend& backend, const FuzzOptions& options = {});

/// Runs a reproducer, or any `.tenet` file, as one case. The settings that the file records replace those in
/// `options`, and `adjust` may then change them.
FuzzReport replay(const std::string& path, FuzzOptions options = {},
                  const std::function<void(FuzzOptions&)>& adjust = {});

struct CheckResult {
  std::string name;
  std::optional<std::string> failure;
};

/// Runs the conformance suite: every op at every type on edge values, and some whole programs.
std::vector<CheckResult> check_conformance(const Options& options);
/// Holds the example programs against the evaluator.
std::vector<CheckResult> check_examples(const Options& options);

/// A rule that was proved, and with which a program computed something else; or a crash or a hang.
struct RuleFailure {
  int64_t number;
  FailureKind kind;
  std::string message;
  std::string rules;    ///< a `.rules` file
  std::string program;  ///< a `.tenet` file, or empty if none ran
  std::string command;  ///< a command line that runs it again; empty in a replay
};

struct RuleFuzzReport {
  int64_t cases;
  std::map<Verdict, int64_t> verdicts;  ///< how many rules got each of the five
  int64_t fired;                        ///< proved and bounded rules that fired
  int64_t judged;                       ///< those of which a firing was judged
  int64_t firings;
  int64_t unjudged_firings;
  std::vector<RuleFailure> failures;
  double seconds;
  bool was_interrupted;
};

/// Proves random rules, and runs those that are proved on programs that match them, in forks of this process.
/// Of the options, only `seed`, `cases`, `seconds`, `most_failures`, `only_case`, `jobs` and `timeout` apply.
/// A case is a rule, and `only_case` brings those that are loaded with it. The callbacks are called as those
/// of FuzzOptions are.
RuleFuzzReport fuzz_rules(const FuzzOptions& options = {},
                          const std::function<void(const RuleFailure&)>& on_failure = {},
                          const std::function<bool(const RuleFuzzReport&)>& on_progress = {});

/// The same for the rules in these files, in this process and on many more programs.
RuleFuzzReport replay_rules(
    const std::vector<std::string>& paths,
    const std::function<void(const std::string& path, const RuleFailure&)>& on_failure = {});

}  // namespace tenet::api
