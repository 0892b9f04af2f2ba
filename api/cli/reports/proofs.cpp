#include "api/cli/reports/proofs.h"

#include <fmt/ranges.h>

#include "api/cli/reports/junit.h"

namespace tenet::cli {
namespace {

Json step_entry(const TermValue& step) {
  return {{"expression", step.expression}, {"value", step.value}, {"wrapped", step.wrapped}};
}

Json counterexample_of(const Proof& proof) {
  if (proof.source_steps.empty()) return {};
  Json values = Json::object();
  for (const TermValue& variable : proof.variables) values[variable.expression] = variable.value;
  return {{"values", values},
          {"source", proof.source_steps.back().value},
          {"result", proof.result_steps.back().value},
          {"source_steps", list_of(proof.source_steps, step_entry)},
          {"result_steps", list_of(proof.result_steps, step_entry)}};
}

Json joined(const std::vector<std::string>& items) {
  return unless_empty(fmt::format("{}", fmt::join(items, ", ")));
}

}  // namespace

std::string place_of(const Proof& proof) {
  return fmt::format("{}:{}:{}", proof.definition.file, proof.definition.line, proof.definition.column);
}

std::vector<std::pair<std::string, std::vector<Proof>>> by_table(std::span<const Proof> proofs) {
  std::vector<std::pair<std::string, std::vector<Proof>>> tables;
  std::map<std::string, size_t> positions;
  for (const Proof& proof : proofs) {
    const auto [entry, is_new] = positions.emplace(proof.rule.substr(0, proof.rule.find('.')), tables.size());
    if (is_new) tables.emplace_back().first = entry->first;
    tables[entry->second].second.push_back(proof);
  }
  return tables;
}

Json proof_entry(const Proof& proof) {
  const auto [confirmed, undecided, disputed] = proof.recheck;
  Json::array_t warnings;
  for (const auto& [kind, message] : proof.warnings)
    warnings.push_back({{"kind", kind}, {"message", message}});
  return {{"name", proof.rule},
          {"file", proof.definition.file},
          {"line", proof.definition.line},
          {"verdict", to_string(proof.verdict)},
          {"types", unless_empty(proof.types)},
          {"max_rank", or_null(proof.max_rank)},
          {"over_reals", proof.over_reals},
          {"reason", unless_empty(proof.reason)},
          {"counterexample", counterexample_of(proof)},
          {"warnings", warnings},
          {"read", proof.was_read},
          {"recheck", {{"confirmed", confirmed}, {"undecided", undecided}, {"disputed", disputed}}}};
}

Json inference_entry(const Inference& inference) {
  const Proof& proof = inference.proof;
  return {{"name", proof.rule},
          {"file", proof.definition.file},
          {"line", proof.definition.line},
          {"verdict", to_string(proof.verdict)},
          {"guard", joined(inference.guard)},
          {"added", joined(inference.added)},
          {"admitted", inference.admitted},
          {"examples", inference.examples},
          {"unproved", joined(inference.unproved)},
          {"needs", joined(inference.licences)},
          {"reason", unless_empty(inference.reason + proof.reason)},
          {"counterexample", counterexample_of(proof)}};
}

std::string junit_report(std::span<const Proof> proofs, bool strict) {
  using enum TestCase::Outcome;
  std::vector<TestSuite> suites;
  for (const auto& [name, table] : by_table(proofs)) {
    TestSuite& suite = suites.emplace_back(TestSuite{name});
    for (const Proof& proof : table) {
      const Status status = status_of(proof, strict);
      suite.cases.push_back({proof.rule, std::pair(proof.definition.file, proof.definition.line),
                             status == Status::Ok      ? Passed
                             : status == Status::Wrong ? Failure
                                                       : Error,
                             to_string(proof.verdict), proof.text, proof.text});
    }
  }
  return junit_xml("tenet prove", suites);
}

}  // namespace tenet::cli
