// Every command's flags. CLI11 is slow to compile, so no other file includes it: each command has a header
// with a plain struct of options, and a file that acts on them.

#include "api/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <memory>

#include "api/cli/bench.h"
#include "api/cli/check.h"
#include "api/cli/compile.h"
#include "api/cli/fuzz.h"
#include "api/cli/prove.h"
#include "api/cli/run.h"
#include "ir/error.h"

namespace tenet::cli {
namespace {

/// The commands, and the status of the one that ran.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {}

  /// `declare` binds the command's flags to the options that `run` is then given.
  template <class Options>
  void add(const char* name, const char* summary, void (*declare)(CLI::App&, Options&),
           Status (*run)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App& command = *app_.add_subcommand(name, summary);
    declare(command, *options);
    command.callback([this, options, run] { status_ = run(*options); });
  }

  Status status() const { return status_; }

 private:
  CLI::App& app_;
  Status status_ = Status::Ok;
};

void declare_report(CLI::App& command, std::string& path) {
  command.add_option("--json", path, "Write a report to this file")->type_name("FILE");
}

/// A reserved flag, which says what this build lacks rather than pass for a spelling mistake.
void declare_absent(CLI::App& command, const char* flag, const char* part) {
  command.add_flag_callback(flag, [=] { fail<MissingError>("{}: this build has no {}", flag, part); })
      ->group("");
}

void declare_backend(CLI::App& command, CompileOptions& options) {
  declare_absent(command, "--simulate", "PTX simulator");
  constexpr int kMostThreads = 1024;
  command.add_option("--backend", options.backend, "What runs the program (default llvm)")
      ->check(CLI::IsMember({"eval", "llvm", "c", "cuda", "ptx"}));
  const auto choose_math = [&options](const std::string& name) {
    options.math = name == "exact" ? MathMode::Exact : name == "fast" ? MathMode::Fast : MathMode::Default;
  };
  command.add_option_function<std::string>("--math", choose_math, "How far float results may move")
      ->check(CLI::IsMember({"exact", "default", "fast"}));
  command.add_option("--threads", options.threads, "Threads to run on (default 0, one for each core)")
      ->check(CLI::Range(0, kMostThreads));
}

void declare_repeated(CLI::App& command, const char* flag, const char* form, std::vector<std::string>& values,
                      const char* summary) {
  command.add_option(flag, values, summary)->type_name(form)->allow_extra_args(false);
}

void declare_model(CLI::App& command, ModelOptions& options) {
  command.add_option("model", options.path, "A .onnx or .tenet file")->type_name("FILE")->required();
  declare_repeated(command, "--input", "NAME=FILE", options.inputs, "An input, from a .npy or .pb file");
  declare_backend(command, options.compile);
  declare_repeated(command, "--rules", "FILE", options.rule_files,
                   "Prove these rules, then compile with them");
  declare_report(command, options.report);
}

void declare_run(CLI::App& command, RunOptions& options) {
  declare_model(command, options.model);
  command.add_option("--output-dir", options.output_dir, "Write each output here, as .npy")->type_name("DIR");
  command.add_flag("--check", options.check, "Compare the outputs with the evaluator's");
  declare_absent(command, "--validate", "validator");
}

void declare_compile(CLI::App& command, EmitOptions& options) {
  declare_model(command, options.model);
  declare_repeated(command, "--dim", "NAME=SIZE", options.model.dimensions, "The size of a named dimension");
  command.add_option("--emit", options.stage, "The stage to print")
      ->required()
      ->check(CLI::IsMember(emit_stages()));
}

void declare_bench(CLI::App& command, BenchOptions& options) {
  declare_model(command, options.model);
  CLI::Option* seconds =
      command.add_option("--seconds", options.seconds, "Time runs for this long (default 1)");
  command.add_option("--runs", options.runs, "Time exactly this many runs")
      ->check(CLI::Range(1, INT_MAX))
      ->excludes(seconds);
  command.add_flag("--no-cache", "Use nothing that an earlier command compiled");
}

void declare_prove(CLI::App& command, ProveOptions& options) {
  command.add_option("files", options.files, "Rule files; with none, the shipped rules")->type_name("FILE");
  command.add_option("--timeout", options.timeout, "The most seconds for one rule at one type")
      ->type_name("S")
      ->capture_default_str();
  command.add_flag("--no-cache", options.no_cache, "Neither use nor keep earlier proofs");
  command.add_flag("--strict", options.strict, "Count a rule that is only bounded as undecided");
  declare_report(command, options.report);
}

void declare_fuzz(CLI::App& command, FuzzOptions& options) {
  constexpr int kMostJobs = 1024;
  command.add_option("--seed", options.campaign.seed, "Which programs to try (default 0)")
      ->check(CLI::NonNegativeNumber);
  CLI::Option* cases =
      command.add_option("--cases", options.cases, "Stop after this many (default 1000, unless timed)")
          ->check(CLI::Range(int64_t{1}, INT64_MAX));
  command.add_option("--seconds", options.seconds, "Stop after this long");
  command.add_option("--case", options.only_case, "Run only the case with this number")
      ->check(CLI::Range(int64_t{0}, INT64_MAX))
      ->excludes(cases);
  command.add_option("--jobs", options.campaign.jobs, "Cases to run at once (default 0, one for each core)")
      ->check(CLI::Range(0, kMostJobs));
  command.add_option("--output-dir", options.output_dir, "Write each failing program here")->type_name("DIR");
  declare_backend(command, options.campaign.compile);
  declare_report(command, options.report);
}

void declare_check(CLI::App& command, CheckOptions& options) {
  command.add_flag("--no-cache", options.no_cache, "Neither use nor keep earlier proofs");
  declare_report(command, options.report);
}

}  // namespace

Status run_command_line(int argc, const char* const* argv) {
  CLI::App app("A tensor compiler in which the rule that runs is the rule that was proved.", "tenet");
  app.set_version_flag("--version", "tenet " TENET_VERSION);
  app.require_subcommand(0, 1);

  Commands commands(app);
  commands.add("run", "Run a model", declare_run, run_model);
  commands.add("compile", "Print a model at one stage of its compilation", declare_compile, emit_model);
  commands.add("bench", "Time a model", declare_bench, bench_model);
  commands.add("prove", "Prove rewrite rules, or show where they are false", declare_prove, prove);
  commands.add("fuzz", "Compare a back end with the evaluator on random programs", declare_fuzz,
               fuzz_backend);
  commands.add("check", "Prove the shipped rules, fuzz briefly and run the examples", declare_check,
               check_installation);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::Ok;
  } catch (const CLI::ParseError& error) {
    fail("{}\nRun with --help to see the usage.", error.what());
  }
  if (app.get_subcommands().empty()) fail("no command was given\n{}", app.help());
  return commands.status();
}

}  // namespace tenet::cli
