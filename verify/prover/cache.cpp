#include "verify/prover/cache.h"

#include <absl/strings/numbers.h>

#include "verify/prover/plan.h"
#include "verify/smt/rule_solver.h"

namespace tenet {

/// A hash of the sources that a verdict depends on. Defined by tenet_fingerprint.
std::string_view prover_fingerprint();

namespace {

/// Room for 65,536 proofs.
constexpr int64_t kProofCacheBytes = int64_t{256} << 20;

Digest key_of(const Rule& rule) {
  std::string claim = fmt::format("prover {}, {}\n{}\n", prover_fingerprint(), smt::version(), rule.text());
  for (const RuleInstance& instance : rule.instances()) claim += fmt::format("at {}\n", instance.types);
  return digest_of({claim, rule.meaning()});
}

std::string entry_of(const Judgement& judgement) {
  return fmt::format("{} {}", judgement.verdict, judgement.over_reals ? "over the reals" : "exactly");
}

}  // namespace

ProofCache::ProofCache(const std::string& directory) : store_(directory, kProofCacheBytes) {}

std::optional<Judgement> ProofCache::find(const Rule& rule) const {
  const std::optional<std::string> entry = store_.is_usable() ? store_.find(key_of(rule)) : std::nullopt;
  if (!entry) return std::nullopt;
  for (const Verdict verdict : {Verdict::Proved, Verdict::Bounded}) {
    for (const bool over_reals : {false, true}) {
      Judgement judgement = {.verdict = verdict, .over_reals = over_reals};
      if (verdict == Verdict::Bounded) judgement.max_rank = rank_bound(rule.instances()[0]);
      if (entry == entry_of(judgement)) return judgement;
    }
  }
  return std::nullopt;
}

void ProofCache::insert(const Rule& rule, const Judgement& judgement) const {
  if (store_.is_usable() && judgement.verdict <= Verdict::Bounded)
    store_.insert(key_of(rule), entry_of(judgement));
}

size_t ProofCache::find_progress(const Rule& rule) const {
  const std::optional<std::string> entry = store_.is_usable() ? store_.find(key_of(rule)) : std::nullopt;
  size_t cases = 0;
  return entry && absl::SimpleAtoi(*entry, &cases) && cases < rule.instances().size() ? cases : 0;
}

void ProofCache::insert_progress(const Rule& rule, size_t cases) const {
  if (store_.is_usable() && cases > 0) store_.insert(key_of(rule), std::to_string(cases));
}

}  // namespace tenet
