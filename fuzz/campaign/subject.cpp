#include "fuzz/campaign/subject.h"

#include <algorithm>

#include "front/onnx/specification.h"
#include "fuzz/campaign/worker.h"
#include "fuzz/judge/gradients.h"
#include "fuzz/models/model_case.h"
#include "fuzz/models/model_generator.h"
#include "fuzz/outside/optimizer.h"
#include "ir/core/traverse.h"

namespace tenet::fuzz {
namespace {

/// The specification does not say how an operator is computed, so a bound on Tenet's way is not enough.
constexpr double kToleranceOfModels = 1e-4;
constexpr double kCoarsenessOfHalves = 100;

}  // namespace

double Subject::tolerance_for(const Case& sample) const {
  if (!is_outside()) return 0;
  const bool has_halves = std::ranges::any_of(toposort(sample.sink), is_half, &UOp::dtype);
  return tolerance.value_or(sample.model ? kToleranceOfModels : 0) * (has_halves ? kCoarsenessOfHalves : 1);
}

Case Subject::case_at(Graph& graph, uint64_t seed, int64_t number) const {
  if (takes_models) {
    Case sample = generate_model_case(graph, seed, number, filter, !is_outside());
    sample.math = compile.math;
    if (!is_outside() && number % 2 == 1) sample.random_actions = hash_combine(seed + 1, number);
    return sample;
  }
  if (is_outside()) return generate_portable_case(graph, seed, number);
  if (needs_control_flow) return generate_control_case(graph, seed, number, compile.math);
  if (gradients) return generate_smooth_case(graph, seed, number, compile.math);
  return devices > 1 ? generate_sharded_case(graph, seed, number, compile.math, devices)
                     : generate_case(graph, seed, number, compile.math, true);
}

CompileOptions Subject::options_for(const Case& sample) const {
  CompileOptions options = sample.applied_to(compile);
  options.check_stages = options.guards_memory = options.gpu.asks_in_child = true;
  return options;
}

Target Subject::target() const { return target_of(options_for({})); }

Trials::Trials(const Subject& subject)
    : subject_(subject),
      command_(subject.command.empty() ? nullptr
                                       : std::make_shared<OutsideCommand>(subject.command, subject.timeout)) {
}

std::optional<Fault> Trials::run_optimizer(const Case& sample, ElementCounts* counts, Inputs* witness) const {
  if (!sample.model) fail("an optimiser is tested only on a case that holds an ONNX model");
  try {
    const std::string optimized = command_->optimize(onnx::encode_model(*sample.model), sample.inputs);
    return optimizer_fault(sample, optimized, subject_.tolerance_for(sample), counts, witness);
  } catch (const Faulted& faulted) {
    return faulted.fault();
  }
}

Case Trials::witnessed(const Case& sample) const {
  Inputs inputs = sample.inputs;
  if (!subject_.optimizes || !run_optimizer(sample, nullptr, &inputs)) return sample;
  return model_case(sample.sink.graph(), *sample.model, inputs);
}

std::optional<Fault> Trials::run(const Case& sample, Observer* observer, ElementCounts* counts) const {
  if (subject_.optimizes) return run_optimizer(sample, counts, nullptr);
  const Compiler compiler =
      command_ ? outside_compiler(command_, sample.model ? onnx::encode_model(*sample.model) : "")
               : subject_.compiler;
  CompileOptions options = subject_.options_for(sample);
  if (observer != nullptr) options.observers.push_back(observer);
  if (subject_.gradients) {
    const std::optional<Case> derivative = derivative_of(sample, observer);
    if (!derivative) throw Declined("the program has no derivative");
    if (std::optional<Fault> fault = gradient_fault(sample, *derivative, counts)) return fault;
    return find_fault(derivative->sink, derivative->inputs, options, compiler, std::nullopt, counts);
  }
  return find_fault(sample.sink, sample.inputs, options, compiler,
                    subject_.is_outside() ? std::optional(Standard::Foreign) : std::nullopt, counts,
                    subject_.tolerance_for(sample));
}

std::optional<Fault> Trials::run_safely(const Case& sample, double seconds, ElementCounts* counts) const {
  const auto work = [&] {
    Outcome outcome;
    try {
      if (const std::optional<Fault> fault = run(sample, nullptr, &outcome.elements))
        outcome = {.kind = Outcome::Kind::Failed,
                   .failure = {.kind = fault->kind, .message = fault->message}};
    } catch (const MissingError& error) {
      outcome = {.kind = Outcome::Kind::Missing, .failure = {.message = error.what()}};
    } catch (const Declined&) {
      ++outcome.elements.unjudged_results;
    }
    return outcome;
  };
  // A command has a process of its own already.
  const std::variant<Outcome, Fault> reply = subject_.is_outside() ? work() : isolated(work, seconds);
  if (const auto* death = std::get_if<Fault>(&reply)) return *death;
  const auto& outcome = std::get<Outcome>(reply);
  if (outcome.kind == Outcome::Kind::Missing) throw MissingError(outcome.failure.message);
  if (outcome.kind == Outcome::Kind::Failed) return Fault{outcome.failure.kind, outcome.failure.message};
  if (counts != nullptr) *counts = outcome.elements;
  return std::nullopt;
}

}  // namespace tenet::fuzz
