#include "api/cli/proof_reports.h"

#include <map>

#include "api/cli/rule_files.h"

namespace tenet::cli {
namespace {

Json steps_of(std::span<const Counterexample::Entry> entries) {
  Json::List steps;
  for (const Counterexample::Entry& entry : entries) {
    steps.emplace_back(
        Json::Object{{"expression", entry.expression}, {"value", entry.value}, {"wrapped", entry.wrapped}});
  }
  return steps;
}

Json to_json(const ProofResult& result) {
  const Rule& rule = *result.rule;
  const Judgement& judgement = result.judgement;
  Json::List warnings;
  for (const auto& [kind, message] : result.warnings) {
    warnings.emplace_back(Json::Object{{"kind", kind}, {"message", message}});
  }
  return Json::Object{{"name", rule.name()},
                      {"file", rule.where().file->name},
                      {"line", rule.where().line()},
                      {"verdict", name_of(judgement.verdict)},
                      {"types", unless_empty(judgement.types)},
                      {"max_rank", judgement.max_rank ? Json(*judgement.max_rank) : Json()},
                      {"over_reals", judgement.over_reals},
                      {"reason", unless_empty(judgement.reason)},
                      {"counterexample", cli::to_json(judgement.counterexample)},
                      {"warnings", std::move(warnings)}};
}

}  // namespace

std::vector<std::vector<ProofResult>> by_table(std::span<const ProofResult> results) {
  std::vector<std::vector<ProofResult>> tables;
  std::map<std::string_view, size_t> positions;
  for (const ProofResult& result : results) {
    const auto [entry, is_new] = positions.emplace(table_of(*result.rule), tables.size());
    if (is_new) tables.emplace_back();
    tables[entry->second].push_back(result);
  }
  return tables;
}

Json to_json(const std::optional<Counterexample>& example) {
  if (!example) return {};
  Json::Object values;
  for (const Counterexample::Entry& entry : example->values)
    values.emplace_back(entry.expression, entry.value);
  return Json::Object{{"values", values},
                      {"source", example->source.back().value},
                      {"result", example->result.back().value},
                      {"source_steps", steps_of(example->source)},
                      {"result_steps", steps_of(example->result)}};
}

Json::Object json_report(std::span<const ProofResult> results) {
  Json::List entries;
  for (const ProofResult& result : results) entries.push_back(to_json(result));
  return {{"rules", std::move(entries)}};
}

}  // namespace tenet::cli
