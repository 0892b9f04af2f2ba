#include "fuzz/rules/rule_campaign.h"

#include <malloc.h>

#include <algorithm>

#include "backends/runtime/host.h"
#include "fuzz/campaign/worker.h"
#include "fuzz/rules/rule_draft.h"
#include "fuzz/rules/rule_generator.h"

namespace tenet::fuzz {
namespace {

/// The share of a group's time that the prover gets for one rule at one type.
constexpr double kProverShare = 1.0 / (3 * kRulesPerGroup);

struct RuleGroup {
  int64_t first = 0;
  int64_t count = 0;

  auto fields() const { return std::tie(first, count); }
  auto fields() { return std::tie(first, count); }
};

std::vector<std::string> lines_of(RuleGroup group, const RuleCampaign& campaign) {
  std::vector<std::string> lines;
  lines.reserve(group.count);
  for (int64_t i = 0; i < group.count; ++i)
    lines.push_back(generate_rule(campaign.seed, group.first + i, campaign.named_ops));
  return lines;
}

/// Each Z3 context takes and frees megabytes. Getting those from the system afresh costs more than most
/// proofs.
void keep_freed_memory() {
  constexpr int kMegabyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * kMegabyte);
  mallopt(M_TRIM_THRESHOLD, 512 * kMegabyte);
  mallopt(M_TOP_PAD, 64 * kMegabyte);
}

class RuleCoordinator {
 public:
  explicit RuleCoordinator(const RuleCampaign& campaign)
      : campaign_(campaign),
        prover_(campaign.prover ? campaign.prover : budgeted_prover(campaign.timeout * kProverShare)),
        workers_(host_target(campaign.jobs).cores) {}

  RuleReport run() && {
    run_workers(workers_, report_, campaign_.on_progress, std::bind_front(&RuleCoordinator::assign, this),
                std::bind_front(&RuleCoordinator::collect, this));
    return std::move(report_);
  }

 private:
  RuleReport tried(RuleGroup group) const {
    return try_rules(lines_of(group, campaign_), group.first, campaign_.seed, prover_);
  }

  void assign(Worker<RuleGroup>& worker) {
    if (started_ == campaign_.cases || report_.failures.size() >= campaign_.most_failures ||
        (started_ > 0 && report_.seconds >= campaign_.seconds))
      return;
    const int64_t first = campaign_.first_case + started_;
    worker.task = {first, std::min(kRulesPerGroup - first % kRulesPerGroup, campaign_.cases - started_)};
    started_ += worker.task->count;
    if (!worker.child) {
      worker.child.emplace([this] {
        keep_freed_memory();
        return [this](const std::string& request) { return encoded(tried(decoded<RuleGroup>(request))); };
      });
    }
    worker.child->send(encoded(*worker.task), campaign_.timeout);
  }

  void collect(Worker<RuleGroup>& worker, RuleGroup group, const Child::Reply& reply) {
    const Fault* fault = std::get_if<Fault>(&reply);
    if (fault != nullptr) worker.child.reset();
    RuleReport part = fault != nullptr
                          ? RuleReport{.cases = group.count, .failures = {examined(group, *fault)}}
                          : decoded<RuleReport>(std::get<std::string>(reply));
    for (RuleFailure& failure : part.failures)
      failure.command =
          fmt::format("tenet fuzz --rules{} --seed {} --case {}", campaign_.named_ops ? " --named-ops" : "",
                      campaign_.seed, failure.number);
    report_.merge(part);
    if (campaign_.on_failure) std::ranges::for_each(part.failures, campaign_.on_failure);
  }

  /// Narrows a crash or a hang to one rule, if one has it alone.
  RuleFailure examined(RuleGroup group, Fault fault) const {
    for (int64_t i = 0; group.count > 1 && i < group.count; ++i) {
      const RuleGroup alone{group.first + i, 1};
      const auto reply = isolated([&] { return tried(alone); }, campaign_.timeout);
      if (!std::holds_alternative<Fault>(reply)) continue;
      group = alone;
      fault = std::get<Fault>(reply);
    }
    // Generating a rule runs the parser, which may be what crashed.
    const Child::Reply text =
        isolated([&] { return rules_file(lines_of(group, campaign_)); }, campaign_.timeout);
    return {group.first, fault.kind, fault.message,
            std::holds_alternative<Fault>(text) ? "" : std::get<std::string>(text)};
  }

  const RuleCampaign& campaign_;
  const RuleProver prover_;
  std::vector<Worker<RuleGroup>> workers_;
  int64_t started_ = 0;
  RuleReport report_;
};

}  // namespace

RuleReport run_campaign(const RuleCampaign& campaign) { return RuleCoordinator(campaign).run(); }

}  // namespace tenet::fuzz
