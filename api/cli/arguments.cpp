// Every command's flags. CLI11 is slow to compile, so no other file includes it: each command has a header
// with a plain struct of options, and a file that acts on them.

#include "api/cli/arguments.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "api/cli/backends.h"
#include "api/cli/bench.h"
#include "api/cli/cache_directory.h"
#include "api/cli/check.h"
#include "api/cli/compile.h"
#include "api/cli/equiv.h"
#include "api/cli/fuzz_rules.h"
#include "api/cli/infer.h"
#include "api/cli/info.h"
#include "api/cli/overwrites.h"
#include "api/cli/prove.h"
#include "api/cli/run.h"
#include "api/cli/simplify.h"
#include "api/cli/view.h"
#include "front/file_ending.h"
#include "ir/error.h"
#include "ir/suggest.h"
#include "passes/devices/allreduce.h"

namespace tenet::cli {
namespace {

constexpr int kMostJobs = 1024;
constexpr int kWidestBeam = 64;
constexpr int kMostFuzzedDevices = 8;

/// The commands, and the status of the one that ran.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {}

  /// `example` is its arguments. `declare` binds its flags to the options that `run` is then given.
  template <class Options>
  void add(const char* name, const char* summary, const char* example, void (*declare)(CLI::App&, Options&),
           Status (*run)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer(fmt::format("Example: tenet {} {}", name, example));
    declare(command, *options);
    command.callback([this, options, run] {
      check_files(*options);
      status_ = run(*options);
    });
  }

  Status status() const { return status_; }

 private:
  CLI::App& app_;
  Status status_ = Status::Ok;
};

/// A flag whose file was forgotten, as in `--junit *.rules`, would otherwise overwrite an input.
void declare_written_file(CLI::App& command, const char* flag, std::string& path, const char* summary) {
  const auto refuse_inputs = [](const std::string& name) -> std::string {
    for (const char* ending : {".rules", ".tenet", ".onnx", ".npy", ".npz", ".safetensors", ".pb"}) {
      if (has_ending(name, ending))
        return fmt::format("{} looks like an input, and would be overwritten", name);
    }
    return "";
  };
  command.add_option(flag, path, summary)->type_name("FILE")->check(refuse_inputs);
}

void declare_report(CLI::App& command, std::string& path) {
  declare_written_file(command, "--json", path, "Write a report to this file");
}

void declare_smt_lib(CLI::App& command, std::string& folder) {
  command.add_option("--smt-lib", folder, "Write each proof obligation here, as SMT-LIB")->type_name("DIR");
}

void declare_math(CLI::App& command, MathMode& math) {
  const auto choose_math = [&math](const std::string& name) {
    math = name == "exact" ? MathMode::Exact : name == "fast" ? MathMode::Fast : MathMode::Default;
  };
  command.add_option_function<std::string>("--math", choose_math, "How far float results may move")
      ->check(CLI::IsMember({"exact", "default", "fast"}));
}

void declare_backend(CLI::App& command, CompileOptions& options) {
  options.registry = registry_from_environment();
  constexpr int kMostThreads = 1024;
  command.add_option("--backend", options.backend, "What runs the program (default llvm)")
      ->check(CLI::IsMember({"eval", "llvm", "c", "cuda", "ptx"}));
  command.add_option("--cpu", options.cpu, "What to compile for: host, sse2, avx2, avx512 or neon")
      ->type_name("NAME");
  command.add_flag("--simulate", options.gpu.simulate, "Run cuda or ptx on the PTX simulator");
  command.add_option("--device", options.gpu.device, "Which GPU (default 0)")->check(CLI::NonNegativeNumber);
  command.add_option("--arch", options.gpu.arch, "A GPU to compile for: sm_80, sm_86, sm_89 or sm_90")
      ->type_name("NAME");
  declare_math(command, options.math);
  const auto choose_allreduce = [&options](const std::string& name) {
    options.allreduce = allreduce_named(name);
  };
  command
      .add_option_function<std::string>("--allreduce", choose_allreduce, "How devices merge partial results")
      ->check(CLI::IsMember({"auto", "direct", "ring"}));
  command.add_option("--threads", options.threads, "Threads to run on (default 0, one for each usable core)")
      ->check(CLI::Range(0, kMostThreads));
}

void declare_repeated(CLI::App& command, const char* flag, const char* form, std::vector<std::string>& values,
                      const char* summary) {
  command.add_option(flag, values, summary)->type_name(form)->allow_extra_args(false);
}

void declare_disable(CLI::App& command, std::vector<std::string>& globs) {
  declare_repeated(command, "--disable", "RULE", globs, "Turn off the rules that match this name or glob");
}

void declare_dimensions(CLI::App& command, std::vector<std::string>& dimensions) {
  declare_repeated(command, "--dim", "NAME=SIZE", dimensions,
                   "The size of a named dimension, or LO..HI to keep it symbolic");
}

void declare_model(CLI::App& command, ModelOptions& options) {
  command.add_option("model", options.path, "A .onnx or .tenet file")->type_name("FILE")->required();
  declare_repeated(command, "--input", "[NAME=]FILE", options.inputs,
                   "An input from a .npy or .pb file (a model's only input needs no NAME=), or those in a "
                   ".npz or .safetensors archive");
  CLI::Option* random =
      command.add_flag("--random-inputs", options.random_inputs, "Make up the inputs that are not given");
  command.add_option("--seed", options.seed, "Which random inputs to make (default 0)")
      ->check(CLI::NonNegativeNumber)
      ->needs(random);
  command.add_option("--quantize", options.quantize, "Compute products with constant weights in this type")
      ->check(CLI::IsMember({"int8"}));
  CLI::Option* grad = command.add_flag("--grad", options.grad,
                                       "Add the gradients of the sum of an output, as outputs NAME.grad");
  command.add_option("--of", options.grad_of, "Which output (default the first of a float type)")
      ->type_name("NAME")
      ->needs(grad);
  declare_repeated(command, "--wrt", "NAME", options.grad_by,
                   "Differentiate by this input (default every float)");
  declare_dimensions(command, options.dimensions);
  declare_backend(command, options.compile);
  declare_repeated(command, "--no-fusion", "CLASS", options.compile.disabled_fusions,
                   "Turn off a class of fusion");
  declare_repeated(command, "--rules", "FILE", options.rule_files,
                   "Prove these rules, then compile with them");
  CLI::Option* actions =
      command
          .add_option_function<std::string>(
              "--actions", [&options](const std::string& text) { options.compile.actions = text; },
              "Try these loop actions on each kernel, and no others")
          ->type_name("TEXT");
  command
      .add_option("--beam", options.compile.beam,
                  "Search loop actions by timing, keeping this many at a time")
      ->check(CLI::Range(0, kWidestBeam))
      ->excludes(actions);
  declare_disable(command, options.disabled);
  declare_report(command, options.report);
}

void declare_validate(CLI::App& command, bool& validate) {
  command.add_flag("--validate", validate, "Check each step of the compilation with Z3");
}

void declare_cache(CLI::App& command, CompileOptions& options) {
  options.cache_directory = cache_directory("compiled");
  command.add_flag_callback(
      "--no-cache", [&options] { options.cache_directory.clear(); }, "Neither use nor keep compiled code");
}

void declare_run(CLI::App& command, RunOptions& options) {
  declare_model(command, options.model);
  declare_cache(command, options.model.compile);
  command.add_option("--output-dir", options.output_dir, "Write each output here, as .npy")->type_name("DIR");
  command.add_flag("--check", options.check, "Compare the outputs with the evaluator's");
  declare_validate(command, options.validate);
}

void declare_compile(CLI::App& command, EmitOptions& options) {
  declare_model(command, options.model);
  declare_cache(command, options.model.compile);
  command.add_option("--emit", options.stage, "The stage to print; dot and dot:STAGE are for Graphviz")
      ->check(CLI::IsMember(emit_choices())
                  .description(fmt::format("{{{},dot}}", fmt::join(emit_stages(), ","))));
  command.add_option("--standalone", options.standalone, "Write the model as C, to PATH.c and PATH.h")
      ->type_name("PATH");
  command
      .add_flag("--vjp", options.model.vjp,
                "As --grad, with a new input NAME.cotangent for each float output")
      ->excludes("--grad");
  command.add_flag("--explain", options.explain, "Say whether each fusion happened, and why");
  declare_validate(command, options.validate);
}

void declare_bench(CLI::App& command, BenchOptions& options) {
  declare_model(command, options.model);
  CLI::Option* seconds =
      command.add_option("--seconds", options.seconds, "Time runs for this long (default 1)");
  command.add_option("--runs", options.runs, "Time exactly this many runs")
      ->check(CLI::Range(1, INT_MAX))
      ->excludes(seconds);
  command.add_flag("--profile", options.profile, "List each kernel's time, and its share of the roofline");
  declare_cache(command, options.model.compile);
}

void declare_view(CLI::App& command, ViewOptions& options) {
  declare_model(command, options.model);
  // Inputs that are not given are always made up.
  command.get_option("--seed")->remove_needs(command.get_option("--random-inputs"));
  declare_written_file(command, "-o,--output", options.output, "Write the page here (default trace.html)");
  command.add_flag("--no-run", options.no_run, "Do not run the model, and give no times");
  command.add_flag("--no-validate", options.no_validate, "Do not check the steps with Z3");
}

void declare_info(CLI::App& command, InfoOptions& options) {
  command.add_option("model", options.path, "A .onnx or .tenet file")->type_name("FILE")->required();
  declare_repeated(command, "--dim", "NAME=SIZE", options.dimensions,
                   "The size of a named dimension, for the outputs' shapes (default 1)");
  declare_report(command, options.report);
}

void declare_equiv(CLI::App& command, CompareOptions& options) {
  command.add_option("first", options.first, "A .onnx or .tenet file")->type_name("FILE")->required();
  command.add_option("second", options.second, "The program to compare it with")
      ->type_name("FILE")
      ->required();
  declare_dimensions(command, options.dimensions);
  declare_math(command, options.math);
  command.add_option("--timeout", options.timeout, "Start no further step after this many seconds")
      ->type_name("S")
      ->capture_default_str();
  command.add_option("--output-dir", options.output_dir, "Write an input on which they differ here, as .npy")
      ->type_name("DIR");
  declare_smt_lib(command, options.smt_lib);
  declare_report(command, options.report);
}

void declare_prover(CLI::App& command, ProverFlags& flags, const char* timeout_summary) {
  declare_repeated(command, "--only", "GLOB", flags.only, "Take only the rules whose names match");
  command.add_option("--timeout", flags.timeout, timeout_summary)->type_name("S")->capture_default_str();
  command.add_option("--jobs", flags.jobs, "Threads to work on (default 0, one for each usable core)")
      ->check(CLI::Range(0, kMostJobs));
  command.add_flag("--no-cache", flags.no_cache, "Neither use nor keep earlier proofs");
}

void declare_prove(CLI::App& command, ProveOptions& options) {
  command.add_option("files", options.files, "Rule files; with none, the shipped rules")->type_name("FILE");
  declare_prover(command, options.prover, "The most seconds for one rule at one type");
  command.add_option("--shard", options.shard, "Take only part I of N, counting from 1")->type_name("I/N");
  command.add_flag("--strict", options.strict, "Count a rule that is only bounded as undecided");
  command.add_flag("--no-lint", options.no_lint, "Do not warn of rules that may loop or never fire");
  declare_report(command, options.report);
  declare_written_file(command, "--junit", options.junit, "Write a JUnit XML report");
  declare_written_file(command, "--sarif", options.sarif, "Write a SARIF 2.1.0 report");
  declare_written_file(command, "--markdown", options.markdown,
                       "List the rules, with the scope of each proof");
  declare_smt_lib(command, options.smt_lib);
}

void declare_infer(CLI::App& command, InferOptions& options) {
  command.add_option("files", options.files, "Rule files")->type_name("FILE")->required();
  declare_prover(command, options.prover, "The most seconds for one rule");
  declare_report(command, options.report);
}

void declare_simplify(CLI::App& command, SimplifyOptions& options) {
  command.add_option("expression", options.expression, "As in \"(x * 4 + 2) // 4\"")
      ->type_name("EXPR")
      ->required();
  declare_repeated(command, "--var", "NAME:TYPE=MIN..MAX", options.variables,
                   "A variable's type, its range, or both");
  declare_math(command, options.math);
  command.add_flag("--lower", options.lower, "Then run the lowering rules");
  declare_repeated(command, "--rules", "FILE", options.rule_files, "Prove these rules, then try them first");
  declare_disable(command, options.disabled);
  command.add_flag("--trace", options.trace, "List each rule that fires, with the term before and after");
  command.add_flag("--profile", options.profile, "List each rule's attempts, firings and time");
  declare_report(command, options.report);
}

void declare_fuzz_modes(CLI::App& command, FuzzOptions& options) {
  CLI::Option* exec =
      command
          .add_option("--exec", options.campaign.subject.command, "Test this shell command, on ONNX models")
          ->type_name("COMMAND");
  CLI::Option* replay =
      command.add_option("--replay", options.replayed, "Run these programs or rules, and no campaign")
          ->type_name("FILE");
  CLI::Option* merge = command.add_option("--merge", options.merged, "Merge these reports, and run nothing")
                           ->type_name("FILE")
                           ->excludes(replay)
                           ->excludes(exec);
  command.get_option("--devices")->excludes(exec)->excludes("--grad");
  for (const char* flag :
       {"--seed", "--cases", "--seconds", "--case", "--shard", "--output-dir", "--devices"})
    command.get_option(flag)->excludes(replay)->excludes(merge);
  for (const char* flag : {"--backend", "--cpu", "--simulate", "--device", "--arch", "--math", "--threads",
                           "--disable", "--allreduce", "--grad"}) {
    command.get_option(flag)->excludes(exec)->excludes(merge)->each(
        [&options, flag](const std::string& /*value*/) { options.given.insert(flag); });
  }
}

void declare_rule_fuzzing(CLI::App& command, bool& tests_rules) {
  CLI::Option* rules =
      command.add_flag("--rules", tests_rules, "Test the prover and the rewriter, on random rules");
  for (const char* flag : {"--backend", "--cpu", "--simulate", "--device", "--arch", "--math", "--threads",
                           "--disable", "--allreduce", "--grad", "--devices", "--exec", "--merge", "--shard",
                           "--no-shrink", "--coverage", "--junit"})
    rules->excludes(flag);
}

Status run_fuzzer(const FuzzCommandOptions& options) {
  return options.tests_rules ? fuzz_rules(options) : fuzz_backend(options);
}

void declare_fuzz(CLI::App& command, FuzzCommandOptions& options) {
  command.add_option("--seed", options.campaign.seed, "Which programs to try (default 0)")
      ->check(CLI::NonNegativeNumber);
  CLI::Option* cases =
      command.add_option("--cases", options.cases, "Stop after this many (default 1000, unless timed)")
          ->check(CLI::Range(int64_t{1}, INT64_MAX));
  command.add_option("--seconds", options.seconds, "Stop after this long");
  command.add_option("--case", options.only_case, "Run only the case with this number")
      ->check(CLI::Range(int64_t{0}, INT64_MAX))
      ->excludes(cases);
  command
      .add_option("--jobs", options.campaign.jobs,
                  "Cases to run at once (default 0, one for each usable core)")
      ->check(CLI::Range(0, kMostJobs));
  command.add_option("--output-dir", options.output_dir, "Write each failing program here")->type_name("DIR");
  command.add_option("--shard", options.shard, "Run only part I of N; MPI and Slurm give it unasked")
      ->type_name("I/N")
      ->excludes("--case");
  command.add_option("--max-failures", options.campaign.most_failures, "Stop after this many have failed")
      ->check(CLI::Range(1, INT_MAX))
      ->capture_default_str();
  command.add_option("--timeout", options.campaign.subject.timeout, "A case that takes longer is a hang")
      ->type_name("S")
      ->capture_default_str();
  command.add_flag_callback(
      "--no-shrink", [&options] { options.campaign.shrinks = false; }, "Leave failures whole");
  command.add_flag("--coverage", options.shows_coverage,
                   "List the ops, actions and rules that were not reached");
  command.add_flag("--grad", options.campaign.subject.gradients, "Hold gradients against finite differences");
  command
      .add_option("--devices", options.campaign.subject.devices,
                  "Shard each program over 2 to this many devices")
      ->check(CLI::Range(2, kMostFuzzedDevices));
  declare_backend(command, options.campaign.subject.compile);
  declare_disable(command, options.disabled);
  declare_fuzz_modes(command, options);
  declare_report(command, options.report);
  declare_written_file(command, "--junit", options.junit, "Write a JUnit XML report");
  declare_rule_fuzzing(command, options.tests_rules);
}

void declare_check(CLI::App& command, CheckOptions& options) {
  command.add_flag("--no-cache", options.no_cache, "Neither use nor keep earlier proofs");
  declare_report(command, options.report);
}

/// Whether it is spelt like a long flag, known or not. `--x` is a double negation.
bool looks_like_flag(std::string_view argument) {
  const std::string_view name = argument.substr(0, argument.find('='));
  return name.starts_with("--") && name.size() != 3 &&
         name.find_first_not_of("-abcdefghijklmnopqrstuvwxyz") == std::string_view::npos;
}

/// Puts a space before an expression such as `-x + 1`, which would pass for a flag.
void shield_expression(std::vector<std::string>& arguments, const CLI::App& command) {
  for (size_t at = 1; at < arguments.size(); ++at) {
    const CLI::Option* flag =
        arguments[at].starts_with('-') ? command.get_option_no_throw(arguments[at]) : nullptr;
    if (flag != nullptr) {
      at += flag->get_expected_min() > 0 ? 1 : 0;
    } else if (arguments[at].starts_with('-') && !looks_like_flag(arguments[at])) {
      arguments[at].insert(0, " ");
    }
  }
}

/// Throws InputError if the first argument is a word, but not a command. Gives null if it is a flag.
const CLI::App* command_named(const std::string& word, const CLI::App& app) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return command;
    names.emplace_back(command->get_name());
  }
  if (word.starts_with('-')) return nullptr;
  fail("there is no command `{}`{}\nRun with --help to see the usage.", word, did_you_mean(word, names));
}

std::string suggest_flag(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) flags.push_back(option->get_name());
  for (const std::string& extra : command.remaining()) {
    if (!extra.starts_with("--")) continue;
    return did_you_mean(extra.substr(0, extra.find('=')),
                        std::vector<std::string_view>(flags.begin(), flags.end()));
  }
  return "";
}

}  // namespace

Status run_command_line(int argc, const char* const* argv) {
  CLI::App app("A tensor compiler in which the rule that runs is the rule that was proved.", "tenet");
  app.set_version_flag("--version", "tenet " TENET_VERSION);
  app.require_subcommand(0, 1);

  Commands commands(app);
  commands.add("run", "Run a model", "model.onnx --random-inputs --check", declare_run, run_model);
  commands.add("compile", "Print a model at one stage of its compilation",
               "model.onnx --emit source --validate", declare_compile, emit_model);
  commands.add("bench", "Time a model", "model.onnx --random-inputs --runs 10 --profile", declare_bench,
               bench_model);
  commands.add("view", "Write a web page that shows each step of a compilation", "model.onnx -o trace.html",
               declare_view, view_model);
  commands.add("info", "List a model's inputs, outputs, operators and weights", "model.onnx", declare_info,
               describe_model);
  commands.add("equiv", "Prove that two programs agree, or show where they differ",
               "model.onnx optimised.onnx", declare_equiv, compare_programs);
  commands.add("prove", "Prove rewrite rules, or show where they are false",
               "mine.rules --sarif proofs.sarif", declare_prove, prove);
  commands.add("infer", "Suggest guards that make false rules true", "mine.rules", declare_infer,
               suggest_guards);
  commands.add("simplify", "Rewrite one expression", R"("(i * 16 + j) % 16" --var j=0..15 --trace)",
               declare_simplify, simplify);
  commands.add("fuzz", "Compare a back end with the evaluator on random programs",
               "--backend llvm --cases 20 --seed 7", declare_fuzz, run_fuzzer);
  commands.add("check", "Prove the shipped rules, fuzz briefly and run the examples", "--json report.json",
               declare_check, check_installation);

  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  const CLI::App* command = arguments.empty() ? nullptr : command_named(arguments[0], app);
  if (command != nullptr && command->get_name() == "simplify") shield_expression(arguments, *command);
  std::ranges::reverse(arguments);  // as CLI11 takes them

  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::Ok;
  } catch (const CLI::ParseError& error) {
    fail("{}{}\nRun with --help to see the usage.", error.what(),
         suggest_flag(command != nullptr ? *command : app));
  }
  if (app.get_subcommands().empty()) fail("no command was given\n{}", app.help());
  return commands.status();
}

}  // namespace tenet::cli
