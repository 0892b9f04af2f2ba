// `tenet prove` and `tenet infer`.

#include "api/cli/commands.h"
#include "api/cli/progress.h"
#include "api/cli/reports/proofs.h"
#include "api/cli/shard.h"

namespace tenet::cli {
namespace {

constexpr size_t kMostWarningsPrinted = 10;

Rules chosen_rules(const RuleFlags& flags, const std::string& isle = "", Shard shard = {}) {
  if (!(flags.prover.timeout > 0)) fail("--timeout must be a positive number of seconds");
  if (!isle.empty()) return Rules::load_isle(isle, flags.preludes).select(flags.only, shard);
  if (flags.files.empty() && !flags.preludes.empty()) fail("--prelude needs a file of rules, or --isle");
  return (flags.files.empty() ? Rules::shipped() : Rules::load_all(flags.files, flags.preludes))
      .select(flags.only, shard);
}

/// Calls `prove` or `infer`, and prints each rule's result as it comes.
auto with_progress(const Rules& rules, auto judge, ProverOptions options) {
  Progress progress(rules.size());
  options.on_proof = [&](const Proof& proof) { progress.finish_one(proof.text); };
  return (rules.*judge)(options);
}

void print_warnings(std::span<const Proof> proofs) {
  size_t count = 0;
  for (const Proof& proof : proofs) {
    for (const Lint& warning : proof.warnings) {
      if (++count <= kMostWarningsPrinted)
        fmt::print(stderr, "{}: warning: {} {}\n", place_of(proof), proof.rule, warning.message);
    }
  }
  if (count > kMostWarningsPrinted) {
    fmt::print(stderr, "and {} more: --json lists every warning, and --no-lint turns them off\n",
               count - kMostWarningsPrinted);
  }
}

void print_second_opinion(std::span<const Proof> proofs) {
  Recheck all;
  for (const Proof& proof : proofs) {
    all.confirmed += proof.recheck.confirmed;
    all.undecided += proof.recheck.undecided;
    all.disputed += proof.recheck.disputed;
  }
  fmt::print("cvc5 confirmed {} obligations, left {} undecided and disputed {}\n", all.confirmed,
             all.undecided, all.disputed);
}

}  // namespace

Status prove_files(const ProveFlags& flags) {
  const Rules rules = chosen_rules(flags, flags.isle, parse_shard(flags.shard));
  if (flags.print) {
    fmt::print("{}", rules.translation());
    return Status::Ok;
  }
  const std::vector<Proof> proofs = with_progress(rules, &Rules::prove, flags.prover);
  print_warnings(proofs);
  fmt::print("{}\n", summary_of(proofs));
  if (flags.prover.recheck) print_second_opinion(proofs);
  write_report(flags.report, {{"rules", list_of(proofs, proof_entry)}});
  if (!flags.junit.empty()) write_file(flags.junit, junit_report(proofs, flags.strict));
  if (!flags.sarif.empty()) write_json(flags.sarif, sarif_report(proofs, flags.strict));
  if (!flags.markdown.empty()) write_file(flags.markdown, markdown_report(proofs));
  return status_of(proofs, flags.strict);
}

Status suggest_guards(const RuleFlags& flags) {
  const std::vector<Inference> inferences = with_progress(chosen_rules(flags), &Rules::infer, flags.prover);
  int already_true = 0;
  int guarded = 0;
  int left_wrong = 0;
  int undecided = 0;
  for (const Inference& inference : inferences) {
    const Verdict verdict = inference.proof.verdict;
    already_true += verdict <= Verdict::Bounded ? 1 : 0;
    undecided += verdict == Verdict::Unknown ? 1 : 0;
    if (verdict >= Verdict::Vacuous) ++(inference.guard.empty() ? left_wrong : guarded);
  }
  fmt::print("{} rule{}: {} true already, {} given a guard, {} left without one, {} undecided\n",
             inferences.size(), inferences.size() == 1 ? "" : "s", already_true, guarded, left_wrong,
             undecided);
  write_report(flags.report, {{"rules", list_of(inferences, inference_entry)}});
  if (left_wrong > 0) return Status::Wrong;
  return undecided > 0 ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
