#include "verify/cache.h"

#include <unistd.h>

#include <cstdlib>

#include "verify/plan.h"
#include "verify/smt/solver.h"

namespace tenet {

/// A hash of the sources that a verdict depends on. Defined by tenet_fingerprint.
std::string_view prover_fingerprint();

namespace {

std::string claim_of(const Rule& rule) {
  std::string claim = rule.text() + "\n";
  for (const RuleInstance& instance : rule.instances()) claim += fmt::format("at {}\n", instance.types);
  return claim;
}

std::string entry_of(const Rule& rule, const Judgement& judgement) {
  return fmt::format("{}prover {}, {}\n{}{}\n", claim_of(rule), prover_fingerprint(), smt::version(),
                     judgement.verdict, judgement.over_reals ? " over the reals" : " exactly");
}

}  // namespace

std::filesystem::path ProofCache::file_of(const Rule& rule) const {
  return directory_ / fmt::format("{:016x}", std::hash<std::string>()(claim_of(rule)));
}

std::optional<Judgement> ProofCache::find(const Rule& rule) const {
  if (directory_.empty()) return std::nullopt;
  std::string entry;
  try {
    entry = read_file(file_of(rule));
  } catch (const InputError&) {
    return std::nullopt;
  }
  for (const Verdict verdict : {Verdict::Proved, Verdict::Bounded}) {
    for (const bool over_reals : {false, true}) {
      Judgement judgement = {.verdict = verdict, .over_reals = over_reals};
      if (verdict == Verdict::Bounded) judgement.max_rank = rank_bound(rule.instances()[0]);
      if (entry == entry_of(rule, judgement)) return judgement;
    }
  }
  return std::nullopt;
}

void ProofCache::insert(const Rule& rule, const Judgement& judgement) const {
  if (directory_.empty() || judgement.verdict > Verdict::Bounded) return;
  std::error_code ignored;
  std::filesystem::create_directories(directory_, ignored);
  // Process ids would not do for a name: containers that share a cache repeat them.
  std::string draft = directory_ / "draft-XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  close(descriptor);
  try {
    write_file(draft, entry_of(rule, judgement));
    using enum std::filesystem::perms;
    std::filesystem::permissions(draft, group_read | others_read, std::filesystem::perm_options::add);
    std::filesystem::rename(draft, file_of(rule));
  } catch (const std::runtime_error&) {
    std::filesystem::remove(draft, ignored);
  }
}

}  // namespace tenet
