#include "api/library/toolkit/proofs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "rules/lint/lint.h"
#include "verify/prover/terms.h"

namespace tenet::api {
namespace {

/// By the names of classes, where they fit.
std::string type_names(std::set<tenet::DType> types) {
  std::vector<std::string_view> names;
  for (const char* name : {"any", "ints", "signed", "unsigned", "floats"}) {
    const std::vector<tenet::DType> members = types_named(name);
    if (!std::ranges::all_of(members, [&](tenet::DType type) { return types.contains(type); })) continue;
    for (const tenet::DType type : members) types.erase(type);
    names.emplace_back(name);
  }
  for (const tenet::DType type : types) names.push_back(name_of(type));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string types_of(const Rule& rule) {
  std::vector<std::string> ranges;
  for (const auto& [name, types] : rule.types())
    ranges.push_back((name.empty() ? "" : name + " in ") + type_names({types.begin(), types.end()}));
  return fmt::format("{}", fmt::join(ranges, "; "));
}

std::string licences_of(const Rule& rule) {
  return fmt::format("{}", fmt::join(names_of(rule.needs()), ", "));
}

std::string scope_of(const Rule& rule, const Judgement& judgement) {
  if (judgement.verdict > tenet::Verdict::Bounded) return std::string(name_of(judgement.verdict));
  const RuleInstance& instance = rule.instances()[0];
  std::string scope(name_of(judgement.verdict));
  if (judgement.max_rank) {
    scope += fmt::format(" up to rank {}", *judgement.max_rank);
  } else if (instance.rank_classes > 0) {
    scope += " at any rank";
  }
  if (!extent_variables(instance).empty()) scope += " at any extent";
  return judgement.over_reals ? scope + " over the reals" : scope;
}

std::vector<TermValue> values_of(std::span<const Counterexample::Entry> entries) {
  std::vector<TermValue> values;
  for (const auto& [expression, value, wrapped] : entries) values.push_back({expression, value, wrapped});
  return values;
}

Lint lint_of(const RuleWarning& warning) {
  if (warning.kind == RuleWarning::Kind::NeverFires)
    return {"never-fires", "never fires: " + warning.message};
  return {"may-not-terminate", "may not terminate: " + warning.message};
}

/// Copies of a rule share its place.
std::pair<const SourceFile*, size_t> identity_of(const Rule& rule) {
  return {rule.where().file.get(), rule.where().offset};
}

}  // namespace

std::string to_string(Verdict verdict) { return std::string(name_of(static_cast<tenet::Verdict>(verdict))); }

std::string summary_of(const std::vector<Proof>& proofs) {
  std::string text = fmt::format("{} rule{}", proofs.size(), proofs.size() == 1 ? "" : "s");
  std::map<Verdict, int> counts;
  for (const Proof& proof : proofs) ++counts[proof.verdict];
  for (const auto& [verdict, count] : counts)
    text += fmt::format("{} {} {}", verdict == counts.begin()->first ? ":" : ",", count, to_string(verdict));
  if (const auto unread = std::ranges::count(proofs, false, &Proof::was_read); unread > 0)
    text += fmt::format("; {} of the unknown could not be read", unread);
  return text;
}

std::string_view table_of(const Rule& rule) {
  return std::string_view(rule.name()).substr(0, rule.name().find('.'));
}

Proof proof_of(const Rule& rule, const Judgement& judgement) {
  const Location& where = rule.where();
  const Counterexample example = judgement.counterexample.value_or(Counterexample());
  const SecondOpinion& opinion = judgement.second_opinion;
  Proof proof{.rule = rule.name(),
              .verdict = outer(judgement.verdict),
              .text = describe(rule, judgement),
              .definition = {std::string(rule.text()), where.file->name, where.line(), where.column(),
                             types_of(rule), licences_of(rule)},
              .scope = scope_of(rule, judgement),
              .types = judgement.types,
              .reason = judgement.reason,
              .max_rank = judgement.max_rank,
              .over_reals = judgement.over_reals,
              .variables = values_of(example.values),
              .source_steps = values_of(example.source),
              .result_steps = values_of(example.result),
              .recheck = {opinion.confirmed, opinion.undecided, opinion.disputed},
              .was_read = !rule.instances().empty()};
  if (rule.translation() != nullptr && !rule.translation()->warning.empty())
    proof.warnings.push_back({"may-panic", "may panic: " + rule.translation()->warning});
  for (const TermValue& variable : proof.variables)
    proof.counterexample[variable.expression] = variable.value;
  return proof;
}

Inference inference_of(const Rule& rule, const tenet::Inference& found) {
  Proof proof = proof_of(rule, found.judgement);
  proof.text = describe(rule, found);
  return {proof,          found.guard,    found.licences, found.added,
          found.unproved, found.examples, found.admitted, found.reason};
}

void add_warnings(std::span<const Rule> linted, std::span<const Rule> rules, std::span<Proof> proofs) {
  std::map<std::pair<const SourceFile*, size_t>, Proof*> sound;
  std::map<std::string_view, std::vector<const Rule*>> tables;
  for (size_t i = 0; i < rules.size(); ++i) {
    if (proofs[i].verdict >= Verdict::Vacuous) continue;
    sound[identity_of(rules[i])] = &proofs[i];
    tables.try_emplace(table_of(rules[i]));
  }
  for (const Rule& rule : linted) {
    if (const auto table = tables.find(table_of(rule)); table != tables.end()) table->second.push_back(&rule);
  }
  for (const auto& [name, table] : tables) {
    for (const RuleWarning& warning : lint_rules(table)) {
      const auto proof = sound.find(identity_of(*warning.rule));
      if (proof != sound.end()) proof->second->warnings.push_back(lint_of(warning));
    }
  }
}

}  // namespace tenet::api
