// Every command's flags. CLI11 is slow to compile, so no other file includes it.

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "api/cli/commands.h"
#include "api/cli/overwrites.h"
#include "api/viewer/inspection.h"
#include "support/file_ending.h"
#include "support/suggest.h"

namespace tenet::cli {
namespace {

constexpr int kMostJobs = 1024;
constexpr int kWidestBeam = 64;
constexpr int kMostFuzzedDevices = 8;

/// The commands, and the status of the one that ran.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {}

  /// `example` is its arguments. `declare` binds its flags to what `run` is then given.
  template <class Flags>
  void add(const char* name, const char* summary, const char* example, void (*declare)(CLI::App&, Flags&),
           Status (*run)(const Flags&)) {
    const auto flags = std::make_shared<Flags>();
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer(fmt::format("Example: tenet {} {}", name, example));
    declare(command, *flags);
    command.callback([this, flags, run] {
      check_files(*flags);
      status_ = run(*flags);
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

/// `names` are in the order of the enumerators.
template <class Enum>
void declare_choice(CLI::App& command, const char* flag, Enum& value, const std::vector<std::string>& names,
                    const char* summary) {
  const auto choose = [&value, names](const std::string& name) {
    value = static_cast<Enum>(std::ranges::find(names, name) - names.begin());
  };
  command.add_option_function<std::string>(flag, choose, summary)->check(CLI::IsMember(names));
}

void declare_math(CLI::App& command, Math& math) {
  declare_choice(command, "--math", math, {kMathNames.begin(), kMathNames.end()},
                 "How far float results may move");
}

void declare_backend(CLI::App& command, Options& options) {
  constexpr int kMostThreads = 1024;
  command.add_option("--backend", options.backend, "What runs the program (default llvm)")
      ->check(CLI::IsMember({"eval", "llvm", "c", "cuda", "ptx"}));
  command.add_option("--cpu", options.cpu, "What to compile for: host, sse2, avx2, avx512 or neon")
      ->type_name("NAME");
  command.add_flag("--simulate", options.simulate, "Run cuda or ptx on the PTX simulator");
  command.add_option("--device", options.gpu, "Which GPU (default 0)")->check(CLI::NonNegativeNumber);
  command
      .add_option("--arch", options.arch,
                  "A GPU to compile for: sm_75, sm_80, sm_86, sm_89, sm_90, sm_100 or sm_120")
      ->type_name("NAME");
  declare_math(command, options.math);
  declare_choice(command, "--allreduce", options.allreduce, {"auto", "direct", "ring"},
                 "How devices merge partial results");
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

void declare_model(CLI::App& command, ModelFlags& flags) {
  command.add_option("model", flags.path, "A .onnx or .tenet file")->type_name("FILE")->required();
  declare_repeated(command, "--input", "[NAME=]FILE", flags.inputs,
                   "An input from a .npy or .pb file (a model's only input needs no NAME=), or those in a "
                   ".npz or .safetensors archive");
  CLI::Option* random =
      command.add_flag("--random-inputs", flags.random_inputs, "Make up the inputs that are not given");
  command.add_option("--seed", flags.seed, "Which random inputs to make (default 0)")
      ->check(CLI::NonNegativeNumber)
      ->needs(random);
  command.add_option("--quantize", flags.quantize, "Compute products with constant weights in this type")
      ->check(CLI::IsMember({"int8"}));
  CLI::Option* grad = command.add_flag("--grad", flags.grad,
                                       "Add the gradients of the sum of an output, as outputs NAME.grad");
  command.add_option("--of", flags.gradients.of, "Which output (default the first of a float type)")
      ->type_name("NAME")
      ->needs(grad);
  declare_repeated(command, "--wrt", "NAME", flags.gradients.by,
                   "Differentiate by this input (default every float)");
  declare_dimensions(command, flags.dimensions);
  declare_backend(command, flags.compile);
  declare_repeated(command, "--no-fusion", "CLASS", flags.compile.disabled_fusions,
                   "Turn off a class of fusion");
  declare_repeated(command, "--rules", "FILE", flags.rule_files, "Prove these rules, then compile with them");
  CLI::Option* actions =
      command
          .add_option_function<std::string>(
              "--actions", [&flags](const std::string& text) { flags.compile.actions = text; },
              "Try these loop actions on each kernel, and no others")
          ->type_name("TEXT");
  command
      .add_option("--beam", flags.compile.beam, "Search loop actions by timing, keeping this many at a time")
      ->check(CLI::Range(0, kWidestBeam))
      ->excludes(actions);
  declare_disable(command, flags.compile.disabled_rules);
  declare_report(command, flags.report);
}

void declare_validate(CLI::App& command, bool& validate) {
  command.add_flag("--validate", validate, "Check each step of the compilation with Z3");
}

void declare_cache(CLI::App& command, Options& options) {
  options.cache_directory = user_cache("compiled");
  command.add_flag_callback(
      "--no-cache", [&options] { options.cache_directory.clear(); }, "Neither use nor keep compiled code");
}

void declare_run(CLI::App& command, RunFlags& flags) {
  declare_model(command, flags.model);
  declare_cache(command, flags.model.compile);
  command.add_option("--output-dir", flags.output_dir, "Write each output here, as .npy")->type_name("DIR");
  command.add_flag("--check", flags.check, "Compare the outputs with the evaluator's");
  declare_validate(command, flags.validate);
}

/// What `--emit` takes.
CLI::Validator stage_check() {
  std::vector<std::string> choices = viewer::stage_names();
  choices.emplace_back("dot");
  const std::string shown = fmt::format("{{{}}}", fmt::join(choices, ","));
  for (const std::string& stage : viewer::stage_names(true)) choices.push_back("dot:" + stage);
  return CLI::IsMember(choices).description(shown);
}

void declare_compile(CLI::App& command, CompileFlags& flags) {
  declare_model(command, flags.model);
  declare_cache(command, flags.model.compile);
  command.add_option("--emit", flags.stage, "The stage to print; dot and dot:STAGE are for Graphviz")
      ->check(stage_check());
  command.add_option("--standalone", flags.standalone, "Write the model as C, to PATH.c and PATH.h")
      ->type_name("PATH");
  command
      .add_flag("--vjp", flags.model.gradients.takes_cotangents,
                "As --grad, with a new input NAME.cotangent for each float output")
      ->excludes("--grad");
  command.add_flag("--explain", flags.explain, "Say whether each fusion happened, and why");
  declare_validate(command, flags.validate);
}

void declare_bench(CLI::App& command, BenchFlags& flags) {
  declare_model(command, flags.model);
  CLI::Option* seconds =
      command.add_option("--seconds", flags.bench.seconds, "Time runs for this long (default 1)");
  command.add_option("--runs", flags.bench.runs, "Time exactly this many runs")
      ->check(CLI::Range(1, INT_MAX))
      ->excludes(seconds);
  command.add_flag("--profile", flags.bench.profile,
                   "List each kernel's time, and its share of the roofline");
  declare_cache(command, flags.model.compile);
}

void declare_view(CLI::App& command, ViewFlags& flags) {
  declare_model(command, flags.model);
  // Inputs that are not given are always made up.
  command.get_option("--seed")->remove_needs(command.get_option("--random-inputs"));
  declare_written_file(command, "-o,--output", flags.output, "Write the page here (default trace.html)");
  command.add_flag("--no-run", flags.no_run, "Do not run the model, and give no times");
  command.add_flag("--no-validate", flags.no_validate, "Do not check the steps with Z3");
}

void declare_info(CLI::App& command, InfoFlags& flags) {
  command.add_option("model", flags.path, "A .onnx or .tenet file")->type_name("FILE")->required();
  declare_repeated(command, "--dim", "NAME=SIZE", flags.dimensions,
                   "The size of a named dimension, for the outputs' shapes (default 1)");
  declare_report(command, flags.report);
}

void declare_equiv(CLI::App& command, EquivFlags& flags) {
  command.add_option("first", flags.first, "A .onnx or .tenet file")->type_name("FILE")->required();
  command.add_option("second", flags.second, "The program to compare it with")->type_name("FILE")->required();
  declare_dimensions(command, flags.dimensions);
  declare_repeated(command, "--input", "[NAME=]FILE", flags.inputs,
                   "An input to try first, as for run. It also gives the sizes that --dim does not");
  declare_math(command, flags.equiv.math);
  command.add_option("--timeout", flags.equiv.timeout, "Give up after this many seconds")
      ->type_name("S")
      ->capture_default_str();
  command.add_option("--output-dir", flags.output_dir, "Write an input on which they differ here, as .npy")
      ->type_name("DIR");
  declare_smt_lib(command, flags.smt_lib);
  declare_report(command, flags.report);
  declare_written_file(command, "--junit", flags.junit, "Write a JUnit XML report");
  declare_written_file(command, "--sarif", flags.sarif, "Write a SARIF 2.1.0 report");
}

void declare_optimize(CLI::App& command, OptimizeFlags& flags) {
  command.add_option("model", flags.path, "A .onnx file")->type_name("FILE")->required();
  const auto refuse_empty = [](const std::string& path) { return path.empty() ? "it needs a path" : ""; };
  command.add_option("-o,--output", flags.output, "Write the optimised model here")
      ->type_name("FILE")
      ->required()
      ->check(refuse_empty);
  declare_math(command, flags.optimize.math);
  declare_repeated(command, "--rules", "FILE", flags.rule_files, "Prove these rules, then apply them too");
  declare_disable(command, flags.optimize.disabled_rules);
  declare_repeated(command, "--dim", "NAME=SIZE", flags.dimensions,
                   "Promise that a named dimension has this size, or is within LO..HI");
  command.add_flag_callback(
      "--no-check", [&flags] { flags.optimize.check = false; }, "Do not run both models and compare them");
  declare_report(command, flags.report);
}

void declare_proof_cache(CLI::App& command, ProverOptions& options) {
  command.add_flag_callback(
      "--no-cache", [&options] { options.cache_directory.clear(); }, "Neither use nor keep earlier proofs");
}

void declare_prover(CLI::App& command, RuleFlags& flags, const char* timeout_summary) {
  declare_repeated(command, "--prelude", "FILE", flags.preludes,
                   "Let the rules call the functions of this file");
  declare_repeated(command, "--only", "GLOB", flags.only, "Take only the rules whose names match");
  command.add_option("--timeout", flags.prover.timeout, timeout_summary)
      ->type_name("S")
      ->capture_default_str();
  command.add_option("--jobs", flags.prover.jobs, "Threads to work on (default 0, one for each usable core)")
      ->check(CLI::Range(0, kMostJobs));
  declare_proof_cache(command, flags.prover);
}

void declare_prove(CLI::App& command, ProveFlags& flags) {
  CLI::Option* files =
      command
          .add_option("files", flags.files, "Files of .rules, egglog or egg; with none, the shipped rules")
          ->type_name("FILE");
  command.add_option("--isle", flags.isle, "Prove the mid-end rules in Cranelift's codegen/src folder")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""))
      ->excludes(files);
  command.add_flag("--print", flags.print, "Print imported rules in Tenet's language, and prove nothing");
  command.add_flag("--recheck", flags.prover.recheck, "Give each obligation to cvc5 too");
  declare_prover(command, flags, "The most seconds for one rule at one type");
  command.add_option("--shard", flags.shard, "Take only part I of N, counting from 1")->type_name("I/N");
  command.add_flag("--strict", flags.strict, "Count a rule that is only bounded as undecided");
  command.add_flag_callback(
      "--no-lint", [&flags] { flags.prover.lints = false; },
      "Do not warn of rules that may loop or never fire");
  declare_report(command, flags.report);
  declare_written_file(command, "--junit", flags.junit, "Write a JUnit XML report");
  declare_written_file(command, "--sarif", flags.sarif, "Write a SARIF 2.1.0 report");
  declare_written_file(command, "--markdown", flags.markdown, "List the rules, with the scope of each proof");
  declare_smt_lib(command, flags.prover.smt_lib);
  for (const char* flag : {"--json", "--junit", "--sarif", "--markdown", "--smt-lib", "--recheck"})
    command.get_option("--print")->excludes(flag);
}

void declare_infer(CLI::App& command, RuleFlags& flags) {
  command.add_option("files", flags.files, "Rule files")->type_name("FILE")->required();
  flags.prover.timeout = 20;
  declare_prover(command, flags, "The most seconds for one rule");
  declare_report(command, flags.report);
}

void declare_simplify(CLI::App& command, SimplifyFlags& flags) {
  command.add_option("expression", flags.expression, "As in \"(x * 4 + 2) // 4\"")
      ->type_name("EXPR")
      ->required();
  declare_repeated(command, "--var", "NAME:TYPE=MIN..MAX", flags.simplify.variables,
                   "A variable's type, its range, or both");
  declare_math(command, flags.simplify.math);
  command.add_flag("--lower", flags.simplify.lower, "Then run the lowering rules");
  declare_repeated(command, "--rules", "FILE", flags.rule_files, "Prove these rules, then try them first");
  declare_disable(command, flags.simplify.disabled_rules);
  command.add_flag("--trace", flags.simplify.trace,
                   "List each rule that fires, with the term before and after");
  command.add_flag("--profile", flags.simplify.profile, "List each rule's attempts, firings and time");
  declare_report(command, flags.report);
}

void declare_fuzzed_models(CLI::App& command, FuzzFlags& flags) {
  FuzzOptions& campaign = flags.campaign;
  command
      .add_option_function<std::string>(
          "--programs",
          [&campaign](const std::string& kind) {
            campaign.programs = kind == "models"    ? Programs::Models
                                : kind == "control" ? Programs::Control
                                                    : Programs::Primitives;
          },
          "What to generate (default: ONNX models for a command, and else primitives)")
      ->check(CLI::IsMember({"control", "models", "primitives"}));
  const auto add_list = [&](const char* flag, const char* item, std::vector<std::string>& items,
                            const char* summary) {
    command.add_option(flag, items, summary)->type_name(item)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--operators", "GLOB,...", campaign.operators, "Generate only these ONNX operators");
  add_list("--skip-operators", "GLOB,...", campaign.skipped_operators, "Generate none of these");
  add_list("--types", "TYPE,...", campaign.types, "Generate models of only these types, such as f32,i64");
  command
      .add_option("--tolerance", campaign.tolerance,
                  "Let a command's floats be off by this share of the largest")
      ->type_name("SHARE");
  command
      .add_option("--known", flags.known_failures, "Pass over the groups of failures that this file lists")
      ->type_name("FILE");
}

void declare_fuzz_modes(CLI::App& command, FuzzFlags& flags) {
  CLI::Option* exec =
      command.add_option("--exec", flags.campaign.command, "Test this shell command, on ONNX models")
          ->type_name("COMMAND");
  CLI::Option* optimizer =
      command
          .add_option("--optimizer", flags.campaign.command,
                      "Test this shell command, which optimises ONNX models")
          ->type_name("COMMAND")
          ->excludes(exec)
          ->each([&flags](const std::string& /*command*/) { flags.campaign.optimizes = true; });
  CLI::Option* replay =
      command.add_option("--replay", flags.replayed, "Run these programs or rules, and no campaign")
          ->type_name("FILE");
  CLI::Option* merge = command.add_option("--merge", flags.merged, "Merge these reports, and run nothing")
                           ->type_name("FILE")
                           ->excludes(replay)
                           ->excludes(exec)
                           ->excludes(optimizer);
  command.get_option("--devices")->excludes(exec)->excludes(optimizer)->excludes("--grad");
  for (const char* flag : {"--seed", "--cases", "--seconds", "--case", "--shard", "--output-dir", "--devices",
                           "--programs", "--operators", "--skip-operators", "--types", "--known"})
    command.get_option(flag)->excludes(replay)->excludes(merge);
  for (const char* flag : {"--backend", "--cpu", "--simulate", "--device", "--arch", "--math", "--threads",
                           "--disable", "--allreduce", "--grad"}) {
    command.get_option(flag)->excludes(exec)->excludes(optimizer)->excludes(merge)->each(
        [&flags, flag](const std::string& /*value*/) { flags.given.insert(flag); });
  }
}

void declare_rule_fuzzing(CLI::App& command, FuzzFlags& flags) {
  CLI::Option* rules =
      command.add_flag("--rules", flags.tests_rules, "Test the prover and the rewriter, on random rules");
  command.add_flag("--named-ops", flags.campaign.named_ops, "Only on rules that call named ops")
      ->needs(rules);
  for (const char* flag :
       {"--backend",  "--cpu",       "--simulate",       "--device",   "--arch",      "--math",
        "--threads",  "--disable",   "--allreduce",      "--grad",     "--devices",   "--exec",
        "--merge",    "--shard",     "--no-shrink",      "--coverage", "--junit",     "--optimizer",
        "--programs", "--operators", "--skip-operators", "--types",    "--tolerance", "--known"})
    rules->excludes(flag);
}

void declare_fuzz(CLI::App& command, FuzzFlags& flags) {
  command.add_option("--seed", flags.campaign.seed, "Which programs to try (default 0)")
      ->check(CLI::NonNegativeNumber);
  CLI::Option* cases =
      command.add_option("--cases", flags.cases, "Stop after this many (default 1000, unless timed)")
          ->check(CLI::Range(int64_t{1}, INT64_MAX));
  command.add_option("--seconds", flags.campaign.seconds, "Stop after this long");
  command.add_option("--case", flags.campaign.only_case, "Run only the case with this number")
      ->check(CLI::Range(int64_t{0}, INT64_MAX))
      ->excludes(cases);
  command
      .add_option("--jobs", flags.campaign.jobs, "Cases to run at once (default 0, one for each usable core)")
      ->check(CLI::Range(0, kMostJobs));
  command.add_option("--output-dir", flags.output_dir, "Write each failing program here")->type_name("DIR");
  command.add_option("--shard", flags.shard, "Run only part I of N; MPI and Slurm give it unasked")
      ->type_name("I/N")
      ->excludes("--case");
  command.add_option("--max-failures", flags.campaign.most_failures, "Stop after this many have failed")
      ->check(CLI::Range(1, INT_MAX))
      ->capture_default_str();
  command.add_option("--timeout", flags.campaign.timeout, "A case that takes longer is a hang")
      ->type_name("S")
      ->capture_default_str();
  command.add_flag_callback(
      "--no-shrink", [&flags] { flags.campaign.shrinks = false; }, "Leave failures whole");
  command.add_flag("--coverage", flags.shows_coverage,
                   "List the ops, actions and rules that were not reached");
  command.add_flag("--grad", flags.campaign.gradients, "Hold gradients against finite differences");
  command.add_option("--devices", flags.campaign.devices, "Shard each program over 2 to this many devices")
      ->check(CLI::Range(2, kMostFuzzedDevices));
  declare_backend(command, flags.campaign.subject);
  declare_disable(command, flags.campaign.subject.disabled_rules);
  declare_fuzzed_models(command, flags);
  declare_fuzz_modes(command, flags);
  declare_report(command, flags.report);
  declare_written_file(command, "--junit", flags.junit, "Write a JUnit XML report");
  declare_rule_fuzzing(command, flags);
}

void declare_check(CLI::App& command, CheckFlags& flags) {
  declare_proof_cache(command, flags.prover);
  declare_report(command, flags.report);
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
               "model.onnx --emit source --validate", declare_compile, compile_model);
  commands.add("bench", "Time a model", "model.onnx --random-inputs --runs 10 --profile", declare_bench,
               bench_model);
  commands.add("view", "Write a web page that shows each step of a compilation", "model.onnx -o trace.html",
               declare_view, view_model);
  commands.add("info", "List a model's inputs, outputs, operators and weights", "model.onnx", declare_info,
               describe_model);
  commands.add("equiv", "Prove that two programs agree, or show where they differ",
               "model.onnx optimised.onnx", declare_equiv, compare_programs);
  commands.add("optimize", "Rewrite an ONNX model by proved rules", "model.onnx -o smaller.onnx --math fast",
               declare_optimize, optimize_model);
  commands.add("prove", "Prove rewrite rules, or show where they are false",
               "mine.rules --sarif proofs.sarif", declare_prove, prove_files);
  commands.add("infer", "Suggest guards that make false rules true", "mine.rules", declare_infer,
               suggest_guards);
  commands.add("simplify", "Rewrite one expression", R"("(i * 16 + j) % 16" --var j=0..15 --trace)",
               declare_simplify, simplify_expression);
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
