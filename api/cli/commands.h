#pragma once

// Each command's flags, and the function in commands/ that acts on them: it calls the library and prints.

#include <array>
#include <set>

#include "api/cli/status.h"

namespace tenet::cli {

/// In the order of Math.
inline constexpr std::array kMathNames = {"exact", "default", "fast"};

/// Reads the command line and runs the command that it names. Throws InputError on bad usage.
Status run_command_line(int argc, const char* const* argv);

/// What `run`, `compile`, `bench` and `view` share: a model, its inputs, and how to compile it.
struct ModelFlags {
  std::string path;
  std::vector<std::string> inputs;      ///< each NAME=FILE, an archive, or one tensor's file
  std::vector<std::string> dimensions;  ///< each NAME=SIZE or NAME=LO..HI
  std::vector<std::string> rule_files;
  Options compile;
  std::string report;
  bool random_inputs = false;
  uint64_t seed = 0;
  std::string quantize;  ///< "int8", or empty
  bool grad = false;
  Gradients gradients;  ///< they are taken with `grad`, or if they take cotangents
};

struct RunFlags {
  ModelFlags model;
  std::string output_dir;  ///< if empty, the first values of each output are printed instead
  bool check = false;
  bool validate = false;
};
Status run_model(const RunFlags& flags);

struct CompileFlags {
  ModelFlags model;
  std::string stage;       ///< if empty, none is printed
  std::string standalone;  ///< the path of a .c and a .h file to write, less the extension
  bool explain = false;
  bool validate = false;
};
Status compile_model(const CompileFlags& flags);

struct BenchFlags {
  ModelFlags model;
  BenchOptions bench;
};
Status bench_model(const BenchFlags& flags);

struct ViewFlags {
  ModelFlags model;
  std::string output = "trace.html";
  bool no_run = false;
  bool no_validate = false;
};
/// If the compilation or the run fails, it writes the page as far as it got, and then throws.
Status view_model(const ViewFlags& flags);

struct InfoFlags {
  std::string path;
  std::vector<std::string> dimensions;
  std::string report;
};
Status describe_model(const InfoFlags& flags);

struct EquivFlags {
  std::string first;
  std::string second;
  std::vector<std::string> dimensions;
  std::vector<std::string> inputs;
  EquivOptions equiv;
  std::string output_dir;
  std::string smt_lib;
  std::string junit;
  std::string sarif;
  std::string report;
};
Status compare_programs(const EquivFlags& flags);

struct OptimizeFlags {
  std::string path;
  std::string output;
  std::vector<std::string> rule_files;
  std::vector<std::string> dimensions;
  OptimizeOptions optimize;
  std::string report;
};
Status optimize_model(const OptimizeFlags& flags);

/// What `prove` and `infer` share.
struct RuleFlags {
  std::vector<std::string> files;  ///< if there are none, the shipped rules
  std::vector<std::string> preludes;
  std::vector<std::string> only;
  ProverOptions prover;
  std::string report;
};

struct ProveFlags : RuleFlags {
  std::string isle;
  bool print = false;
  std::string shard = "1/1";
  bool strict = false;
  std::string junit;
  std::string sarif;
  std::string markdown;
};
Status prove_files(const ProveFlags& flags);
Status suggest_guards(const RuleFlags& flags);

struct SimplifyFlags {
  std::string expression;
  std::vector<std::string> rule_files;
  SimplifyOptions simplify = {.trace = false};
  std::string report;
};
Status simplify_expression(const SimplifyFlags& flags);

struct FuzzFlags {
  FuzzOptions campaign = {.most_failures = 100, .forks = true};
  std::optional<int64_t> cases;
  std::string shard;
  bool tests_rules = false;
  std::vector<std::string> replayed;  ///< reproducers to run, in place of a campaign
  std::vector<std::string> merged;    ///< reports to merge, likewise
  std::set<std::string> given;        ///< the flags that were used, which override a reproducer's settings
  bool shows_coverage = false;
  std::string known_failures;  ///< a file
  std::string output_dir;
  std::string report;
  std::string junit;
};
Status run_fuzzer(const FuzzFlags& flags);

struct CheckFlags {
  ProverOptions prover;
  std::string report;
};
Status check_installation(const CheckFlags& flags);

}  // namespace tenet::cli
