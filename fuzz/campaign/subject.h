#pragma once

#include "fuzz/generate/generator.h"
#include "fuzz/models/filter.h"
#include "fuzz/outside/command.h"

namespace tenet::fuzz {

/// What is under test.
struct Subject {
  /// Each case sets the loop actions itself, and turns on `check_stages` and `guards_memory`.
  CompileOptions compile = {.math = MathMode::Exact};
  Compiler compiler = tenet::compile;
  /// If there is one, it takes the place of both (fuzz/outside/command.h).
  std::string command;
  /// A case that takes longer is a hang.
  double timeout = 60;
  /// Above 1, programs are sharded over up to this many devices.
  int devices = 1;
  /// Each program's derivative is held against finite differences, and then compiled in the program's place.
  bool gradients = false;
  /// Whether `compiler` is judged as a command is, and runs in the caller's process.
  bool is_foreign = false;
  /// Whether the cases are models of whole ONNX operators, and not programs of primitives.
  bool takes_models = false;
  /// Whether each program has a loop and a computed size.
  bool needs_control_flow = false;
  ModelFilter filter;
  /// Whether the command gives back a model, and not its results.
  bool optimizes = false;
  /// How far a command's floats may be off in any case, as a share of the largest in their result.
  std::optional<double> tolerance;

  double tolerance_for(const Case& sample) const;
  bool is_outside() const { return is_foreign || !command.empty(); }
  Case case_at(Graph& graph, uint64_t seed, int64_t number) const;
  CompileOptions options_for(const Case& sample) const;
  /// It leaves this process able to fork workers that use a GPU.
  Target target() const;
};

/// Runs cases on a Subject, and keeps its command going between them.
class Trials {
 public:
  explicit Trials(const Subject& subject);

  const Subject& subject() const { return subject_; }

  /// In this process. Throws and counts as `find_fault` does.
  std::optional<Fault> run(const Case& sample, Observer* observer = nullptr,
                           ElementCounts* counts = nullptr) const;
  /// A crash is a Fault too, and so is taking longer than `seconds`. A case that is declined has none, and
  /// counts as an unjudged result.
  std::optional<Fault> run_safely(const Case& sample, double seconds, ElementCounts* counts = nullptr) const;

  /// The case with the inputs on which it fails, which an optimiser's judge may have found by itself.
  Case witnessed(const Case& sample) const;
  /// See OutsideCommand.
  std::string adapter() const { return command_ ? command_->adapter() : ""; }

 private:
  std::optional<Fault> run_optimizer(const Case& sample, ElementCounts* counts, Inputs* witness) const;

  const Subject& subject_;
  std::shared_ptr<OutsideCommand> command_;
};

}  // namespace tenet::fuzz
