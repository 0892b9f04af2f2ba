#include "api/library/rules.h"

#include <mutex>

#include "front/free_expression.h"
#include "ir/text_file.h"
#include "rules/directed.h"
#include "rules/shipped.h"
#include "verify/infer/infer.h"
#include "verify/validation.h"

namespace tenet::api {
namespace {

struct ParsedRules {
  std::vector<Rule> rules;
  ForkSafeMutex mutex;  ///< guards the judgements
  std::optional<std::vector<Judgement>> judgements;
};

auto with_solver(const auto& work) {
  return for_caller([&] {
    const SolverInUse in_use;
    return work();
  });
}

Rules rules_in(SourceFile file) {
  const std::string name = file.name;
  auto parsed = std::make_shared<ParsedRules>(parse_rules(std::move(file)));
  if (parsed->rules.empty()) fail("{}: it holds no rules", name);
  return Access::holding<Rules>(std::move(parsed));
}

tenet::ProverOptions limits_of(const ProverOptions& options) {
  if (!(options.timeout > 0)) refuse("the timeout must be a positive number of seconds");
  return {.timeout = options.timeout, .cache_directory = options.cache_directory, .stop = options.stop};
}

Proof proof_of(const Rule& rule, const Judgement& judgement, std::string text) {
  Proof proof{rule.name(), static_cast<Verdict>(judgement.verdict), {}, std::move(text)};
  const Counterexample example = judgement.counterexample.value_or(Counterexample());
  for (const Counterexample::Entry& entry : example.values)
    proof.counterexample[entry.expression] = entry.value;
  return proof;
}

}  // namespace

std::vector<Rule> proved(Rules rules) {
  ParsedRules& parsed = *std::static_pointer_cast<ParsedRules>(Access::held(rules));
  const std::scoped_lock lock(parsed.mutex);
  check_none_is_directed(parsed.rules);
  if (!parsed.judgements) parsed.judgements = with_solver([&] { return prove_rules(parsed.rules); });
  std::vector<Rule> usable;
  std::string failures;
  for (size_t i = 0; i < parsed.rules.size(); ++i) {
    const Judgement& judgement = (*parsed.judgements)[i];
    if (judgement.verdict > tenet::Verdict::Bounded) {
      failures += describe(parsed.rules[i], judgement);
    } else {
      usable.push_back(fit_for_use(parsed.rules[i], judgement));
    }
  }
  if (!failures.empty()) fail("only proved rules can be used\n{}", failures);
  return usable;
}

Rules Rules::parse(std::string text, std::string name) {
  return for_caller([&] { return rules_in({std::move(name), std::move(text)}); });
}

Rules Rules::load(const std::string& path) {
  return for_caller([&] { return rules_in(read_rules_file(path)); });
}

Rules Rules::shipped() {
  return for_caller(
      [] { return Access::holding<Rules>(std::make_shared<ParsedRules>(every_shipped_rule())); });
}

std::vector<Proof> Rules::prove(const ProverOptions& options) const {
  ParsedRules& parsed = *std::static_pointer_cast<ParsedRules>(rules_);
  std::vector<Proof> proofs;
  const auto note = [&](const Rule& rule, const Judgement& judgement) {
    proofs.push_back(proof_of(rule, judgement, describe(rule, judgement)));
  };
  std::vector<Judgement> judgements =
      with_solver([&] { return prove_rules(parsed.rules, limits_of(options), note); });
  throw_if_stopped(options.stop);
  const std::scoped_lock lock(parsed.mutex);
  parsed.judgements = std::move(judgements);
  return proofs;
}

std::vector<Inference> Rules::infer(const ProverOptions& options) const {
  std::vector<Inference> inferences;
  const auto note = [&](const Rule& rule, const tenet::Inference& found) {
    inferences.push_back({proof_of(rule, found.judgement, describe(rule, found)), found.guard, {}});
    for (const Licence licence : found.licences) inferences.back().licences.emplace_back(name_of(licence));
  };
  with_solver(
      [&] { infer_guards(std::static_pointer_cast<ParsedRules>(rules_)->rules, limits_of(options), note); });
  throw_if_stopped(options.stop);
  return inferences;
}

Simplified simplify(const std::string& expression, const SimplifyOptions& options) {
  return for_caller([&] {
    Graph graph;
    const UOp written = read_expression(graph, expression, options.variables);
    const std::vector<Rule> own = options.rules ? proved(*options.rules) : std::vector<Rule>();
    Simplified result;
    const auto note = [&](const Rule& rule, UOp before, UOp after) {
      result.steps.push_back({rule.name(), write_expression(before), write_expression(after)});
    };
    result.result = write_expression(simplified(
        written, {addresses_of(own), {}, static_cast<MathMode>(options.math), options.lower, note}));
    return result;
  });
}

}  // namespace tenet::api
