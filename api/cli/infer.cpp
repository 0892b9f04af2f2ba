#include "api/cli/infer.h"

#include <fmt/ranges.h>

#include "api/cli/progress.h"
#include "api/cli/proof_reports.h"
#include "verify/infer/infer.h"

namespace tenet::cli {
namespace {

std::string joined(std::span<const std::string> items) { return fmt::format("{}", fmt::join(items, ", ")); }

std::vector<std::string> names_of(std::span<const Licence> licences) {
  std::vector<std::string> names;
  for (const Licence licence : licences) names.emplace_back(name_of(licence));
  return names;
}

Json to_json(const Rule& rule, const Inference& inference) {
  const Judgement& judgement = inference.judgement;
  return Json::Object{{"name", rule.name()},
                      {"file", rule.where().file->name},
                      {"line", rule.where().line()},
                      {"verdict", name_of(judgement.verdict)},
                      {"guard", unless_empty(joined(inference.guard))},
                      {"added", unless_empty(joined(inference.added))},
                      {"admitted", inference.admitted},
                      {"examples", inference.examples},
                      {"unproved", unless_empty(joined(inference.unproved))},
                      {"needs", unless_empty(joined(names_of(inference.licences)))},
                      {"reason", unless_empty(inference.reason + judgement.reason)},
                      {"counterexample", cli::to_json(judgement.counterexample)}};
}

}  // namespace

Status suggest_guards(const InferOptions& options) {
  const ProverOptions limits = options.prover.options();
  const std::vector<Rule> rules = options.prover.select(read_rules(options.files));
  std::vector<Inference> inferences;
  {
    Progress progress(rules.size());
    inferences = infer_guards(rules, limits, [&](const Rule& rule, const Inference& inference) {
      progress.finish_one(describe(rule, inference));
    });
  }

  int already_true = 0;
  int guarded = 0;
  int left_wrong = 0;
  int undecided = 0;
  Json::List entries;
  for (size_t i = 0; i < rules.size(); ++i) {
    const Verdict verdict = inferences[i].judgement.verdict;
    already_true += verdict <= Verdict::Bounded ? 1 : 0;
    undecided += verdict == Verdict::Unknown ? 1 : 0;
    if (verdict >= Verdict::Vacuous) ++(inferences[i].guard.empty() ? left_wrong : guarded);
    entries.push_back(to_json(rules[i], inferences[i]));
  }
  fmt::print("{} rule{}: {} true already, {} given a guard, {} left without one, {} undecided\n",
             rules.size(), rules.size() == 1 ? "" : "s", already_true, guarded, left_wrong, undecided);
  write_report(options.report, {{"rules", std::move(entries)}});
  if (left_wrong > 0) return Status::Wrong;
  return undecided > 0 ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
