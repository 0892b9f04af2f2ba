#include "fuzz/campaign/subject.h"

#include "fuzz/campaign/worker.h"
#include "fuzz/judge/gradients.h"
#include "fuzz/outside/command.h"

namespace tenet::fuzz {

Case Subject::case_at(Graph& graph, uint64_t seed, int64_t number) const {
  if (is_outside()) return generate_portable_case(graph, seed, number);
  if (gradients) return generate_smooth_case(graph, seed, number, compile.math);
  return devices > 1 ? generate_sharded_case(graph, seed, number, compile.math, devices)
                     : generate_case(graph, seed, number, compile.math);
}

CompileOptions Subject::options_for(const Case& sample) const {
  CompileOptions options = sample.applied_to(compile);
  options.check_stages = options.guards_memory = options.gpu.asks_in_child = true;
  return options;
}

Target Subject::target() const { return target_of(options_for({})); }

Trials::Trials(const Subject& subject)
    : subject_(subject),
      compiler_(!subject.command.empty() ? outside_compiler(subject.command, subject.timeout)
                                         : subject.compiler) {}

std::optional<Fault> Trials::run(const Case& sample, Observer* observer, ElementCounts* counts) const {
  CompileOptions options = subject_.options_for(sample);
  if (observer != nullptr) options.observers.push_back(observer);
  if (subject_.gradients) {
    const std::optional<Case> derivative = derivative_of(sample, observer);
    if (!derivative) throw Declined("the program has no derivative");
    if (std::optional<Fault> fault = gradient_fault(sample, *derivative, counts)) return fault;
    return find_fault(derivative->sink, derivative->inputs, options, compiler_, std::nullopt, counts);
  }
  return find_fault(sample.sink, sample.inputs, options, compiler_,
                    subject_.is_outside() ? std::optional(Standard::Foreign) : std::nullopt, counts);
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
