#include "fuzz/rules/rule_trial.h"

#include <algorithm>

#include "fuzz/rules/function_rules.h"
#include "fuzz/rules/licensed_firing.h"
#include "fuzz/rules/rule_draft.h"
#include "ir/analysis/spec.h"
#include "ir/core/typing.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/text/text.h"
#include "passes/extra_rules.h"
#include "rules/engine/joint.h"
#include "rules/language/subterms.h"
#include "support/stopwatch.h"

namespace tenet::fuzz {
namespace {

/// A rule gets programs until it has fired in this many, or the draws run out.
constexpr int kFiringPrograms = 6;
constexpr int kProgramDraws = 30;
/// A replay draws this many times as many programs as a campaign does.
constexpr uint64_t kReplayRounds = 50;
/// Random rules often undo one another, so a rewrite is cut short after this many firings.
constexpr size_t kFiringsPerProgram = 5;

ProverOptions options_for(ProofEffort effort, double seconds) {
  const bool is_quick = effort == ProofEffort::Quick;
  return {.resource_limit = is_quick ? 640'000U : 2'000'000U,
          .timeout = seconds,
          .threads = 1,
          .further_samples = is_quick ? 0 : 1000,
          .rounds = is_quick ? 1U : 2U,
          .most_queries = is_quick ? 3 : 40,
          .explains = false};
}

struct RuleFiring {
  size_t member;
  UOp before;
  UOp after;
};

struct TooManyFirings : std::exception {};

/// How a rewritten value compares with the one that it replaced.
struct Compared {
  Correctness correctness = Correctness::Unjudged;
  Fault fault;
};

/// With no rule, the two must have the same bits.
Compared compare_values(const RuleProgram& program, UOp before, UOp after, const Rule* rule) {
  try {
    if (is_too_large(after)) return {};
    const Array expected = evaluate(program.sink_for(before, before.free_ranges()), program.inputs)[0];
    const UOp sink = program.sink_for(after, before.free_ranges());
    check_program(sink);
    const Array actual = evaluate(sink, program.inputs)[0];
    if (type_of(actual) != type_of(expected))
      return {Correctness::Wrong,
              {FaultKind::Mismatch, fmt::format("{} became {}", type_of(expected), type_of(actual))}};
    Compared comparison;
    std::optional<LicensedFiring> licensed;
    for (int64_t i = 0; i < expected.size(); ++i) {
      Correctness correctness = actual.at(i) == expected.at(i) ? Correctness::Right : Correctness::Wrong;
      if (correctness == Correctness::Wrong && rule != nullptr && !rule->needs().empty()) {
        if (!licensed) licensed.emplace(*rule, program, before, after);
        correctness = licensed->judge(i);
      }
      if (correctness == Correctness::Right) comparison.correctness = correctness;
      if (correctness != Correctness::Wrong) continue;
      return {correctness,
              {FaultKind::Mismatch,
               fmt::format("element {} was {}, and became {}", to_string(coordinates_of(i, expected.shape())),
                           expected.at(i), actual.at(i))}};
    }
    return comparison;
  } catch (const IndexOverflow&) {
    return {};
  } catch (const InputError& error) {
    return {Correctness::Wrong, {FaultKind::Error, fmt::format("the rewritten program is {}", error.what())}};
  }
}

bool is_valid(const RuleProgram& program) {
  try {
    check_program(program.sink_for(program.value, program.value.free_ranges()));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<const Rule*> belonging_in(Phase phase, std::vector<const Rule*> rules) {
  std::erase_if(rules, [&](const Rule* rule) { return !belongs_in(phase, *rule); });
  return rules;
}

Licences every_licence() {
  Licences all;
  for (size_t licence = 0; licence < kLicenceCount; ++licence) all.add(static_cast<Licence>(licence));
  return all;
}

/// The rules as a compilation loads them, with every licence granted.
struct LoadedRules {
  explicit LoadedRules(const std::vector<const Rule*>& rules)
      : early(belonging_in(Phase::NamedOps, rules)),
        tensors(early, every_licence()),
        kernels(belonging_in(Phase::Kernels, rules), every_licence()) {}

  std::vector<const Rule*> early;
  RuleSet tensors;
  RuleSet kernels;
};

class GroupTrial {
 public:
  void add(int64_t number, const std::string& line, Rule rule) {
    // Such a rule never fires, and has been run as written instead.
    const bool was_run = std::ranges::any_of(rule.instances(), &RuleInstance::is_for_proof);
    members_.push_back({number, line, std::move(rule), was_run, was_run});
  }

  /// Each round draws new programs.
  RuleReport run(uint64_t seed, uint64_t rounds = 1) && {
    std::vector<const Rule*> rules;
    rules.reserve(members_.size());
    for (const Member& member : members_) rules.push_back(&member.rule);
    const LoadedRules loaded(rules);
    for (uint64_t round = 0; round < rounds; ++round) {
      for (size_t member = 0; member < members_.size(); ++member)
        run_programs_for(member, loaded, seed + round);
    }
    report_.fired = std::ranges::count_if(members_, &Member::has_fired);
    report_.judged = std::ranges::count_if(members_, &Member::was_judged);
    return std::move(report_);
  }

 private:
  struct Member {
    int64_t number;
    std::string line;
    Rule rule;
    bool has_fired = false;
    bool was_judged = false;
    bool has_failed = false;
  };

  struct Rewriting {
    std::vector<RuleFiring> firings;
    UOp result;  ///< null if it did not come to rest
    std::optional<std::string> error;
  };

  void run_programs_for(size_t position, const LoadedRules& loaded, uint64_t seed) {
    const Member& member = members_[position];
    Random random(seed, 2 * static_cast<uint64_t>(member.number) + 1);
    for (const RuleInstance& instance : member.rule.instances()) {
      if (instance.is_for_proof) continue;
      RulePrograms programs(instance, member.rule.needs(), random);
      for (int draws = 0, fired = 0; draws < kProgramDraws && fired < kFiringPrograms && !member.has_failed;
           ++draws) {
        Graph graph;
        const std::optional<RuleProgram> program = programs.draw(graph);
        if (!program) continue;
        const Rewriting rewriting = rewrite(*program, loaded);
        if ((rewriting.firings.empty() && !rewriting.error) || !is_valid(*program)) continue;
        fired += std::ranges::count(rewriting.firings, position, &RuleFiring::member) > 0 ? 1 : 0;
        judge(*program, rewriting, position);
      }
    }
  }

  Rewriting rewrite(const RuleProgram& program, const LoadedRules& loaded) const {
    Rewriting rewriting;
    const auto note = [&](const Rule& rule, UOp before, UOp after) {
      if (rewriting.firings.size() == kFiringsPerProgram) throw TooManyFirings();
      const auto member = std::ranges::find(members_, &rule, [](const Member& one) { return &one.rule; });
      rewriting.firings.push_back({static_cast<size_t>(member - members_.begin()), before, after});
    };
    try {
      UOp value = program.value;
      if (!program.is_kernel) {
        rewrite_jointly(loaded.early, every_licence(), concatenated(UOps{value}, program.others), note,
                        [&](const NodeMap& successors) { value = successors.at(value); });
      }
      rewriting.result = Rewriter(program.is_kernel ? loaded.kernels : loaded.tensors, note).rewrite(value);
    } catch (const TooManyFirings&) {  // NOLINT(bugprone-empty-catch): the firings so far are still judged
    } catch (const std::exception& error) {
      // True rules may loop, and the rewriter is right to say so.
      if (std::string_view(error.what()).find("come to rest") == std::string_view::npos)
        rewriting.error = error.what();
    }
    return rewriting;
  }

  /// Each firing is judged alone, since a licence excuses a change only in the value that the rule matched.
  void judge(const RuleProgram& program, const Rewriting& rewriting, size_t target) {
    bool is_exact = true;
    for (const auto& [position, before, after] : rewriting.firings) {
      if (is_too_large(before)) return;
      Member& member = members_[position];
      const Compared comparison = compare_values(program, before, after, &member.rule);
      member.has_fired = true;
      member.was_judged |= comparison.correctness != Correctness::Unjudged;
      is_exact &= member.rule.needs().empty();
      ++report_.firings;
      report_.unjudged_firings += comparison.correctness == Correctness::Unjudged ? 1 : 0;
      if (comparison.correctness == Correctness::Wrong)
        return record(member, comparison.fault, program, before, false);
    }
    if (rewriting.error) return record_error(program, *rewriting.error, target);
    const RuleFiring& first = rewriting.firings[0];
    if (!is_exact || !rewriting.result || (first.before == program.value && first.after == rewriting.result))
      return;
    const Compared whole = compare_values(program, program.value, rewriting.result, nullptr);
    if (whole.correctness == Correctness::Wrong)
      record(members_[target], whole.fault, program, program.value, true);
  }

  /// Blames one rule, if the rewriter also fails with that one alone.
  void record_error(const RuleProgram& program, const std::string& error, size_t target) {
    for (Member& member : members_) {
      const Rewriting alone = rewrite(program, LoadedRules({&member.rule}));
      if (alone.error) return record(member, {FaultKind::Error, *alone.error}, program, program.value, false);
    }
    record(members_[target], {FaultKind::Error, error}, program, program.value, true);
  }

  void record(Member& blamed, const Fault& fault, const RuleProgram& program, UOp value, bool needs_group) {
    if (std::exchange(blamed.has_failed, true)) return;
    std::vector<std::string> lines;
    for (const Member& member : members_) {
      if (needs_group || &member == &blamed) lines.push_back(member.line);
    }
    report_.failures.push_back(
        {blamed.number, fault.kind, fault.message, rules_file(lines),
         print_program(program.sink_for(value, value.free_ranges()), {.defaults = &program.inputs})});
  }

  std::vector<Member> members_;
  RuleReport report_;
};

/// The solver's time goes to the rules on which a wrong verdict would show.
Judgement judgement_of(const Rule& rule, int64_t number, uint64_t seed, const RuleProver& prover) {
  Judgement quick = prover(rule, ProofEffort::Quick);
  if (quick.verdict != Verdict::Unknown) return quick;
  GroupTrial alone;
  alone.add(number, "", rule);
  return std::move(alone).run(seed).failures.empty() ? quick : prover(rule, ProofEffort::Thorough);
}

}  // namespace

void RuleReport::merge(const RuleReport& other) {
  cases += other.cases;
  seconds += other.seconds;
  for (size_t verdict = 0; verdict < verdicts.size(); ++verdict) verdicts[verdict] += other.verdicts[verdict];
  fired += other.fired;
  judged += other.judged;
  firings += other.firings;
  unjudged_firings += other.unjudged_firings;
  for (const RuleFailure& failure : other.failures)
    failures.insert(std::ranges::upper_bound(failures, failure.number, {}, &RuleFailure::number), failure);
}

RuleProver budgeted_prover(double seconds) {
  return [seconds](const Rule& rule, ProofEffort effort) {
    ProverOptions options = options_for(effort, seconds);
    // Its claim has more parts, and each has more encodings.
    if (has_whole_ops(rule.instances()[0]) || rule.instances()[0].written) options.most_queries *= 5;
    return prove_rules({&rule, 1}, options)[0];
  };
}

RuleReport try_rules(std::span<const std::string> lines, int64_t first, uint64_t seed,
                     const RuleProver& prover) {
  RuleReport report{.cases = std::ssize(lines)};
  GroupTrial trial;
  for (int64_t i = 0; i < report.cases; ++i) {
    const std::string file = rules_file(lines.subspan(i, 1));
    try {
      const Rule rule = parse_rules({"fuzz.rules", file}).at(0);
      const Judgement judgement = judgement_of(rule, first + i, seed, prover);
      ++report.verdicts[static_cast<size_t>(judgement.verdict)];
      if (const std::optional<std::string> fault = fault_in_execution(rule, judgement.verdict))
        report.failures.push_back({first + i, FaultKind::Mismatch, *fault, file});
      if (judgement.verdict <= Verdict::Bounded)
        trial.add(first + i, lines[i],
                  fit_for_use(rule, judgement, options_for(ProofEffort::Quick, ProverOptions().timeout)));
    } catch (const std::exception& error) {
      report.failures.push_back(
          {first + i, FaultKind::Error, fmt::format("proving it failed: {}", error.what()), file});
    }
  }
  report.merge(std::move(trial).run(seed));
  return report;
}

RuleReport try_rule_file(std::span<const Rule> rules) {
  Stopwatch watch;
  RuleReport report{.cases = std::ssize(rules)};
  GroupTrial trial;
  for (int64_t number = 0; const Judgement& judgement : prove_rules(rules)) {
    ++report.verdicts[static_cast<size_t>(judgement.verdict)];
    const Rule& rule = rules[number];
    if (const std::optional<std::string> fault = fault_in_execution(rule, judgement.verdict))
      report.failures.push_back(
          {number, FaultKind::Mismatch, *fault, fmt::format("{}: {}\n", rule.name(), rule.text())});
    if (judgement.verdict <= Verdict::Bounded)
      trial.add(number, fmt::format("{}: {}", rule.name(), rule.text()), fit_for_use(rule, judgement));
    ++number;
  }
  report.merge(std::move(trial).run(0, kReplayRounds));
  report.seconds = watch.lap();
  return report;
}

}  // namespace tenet::fuzz
