#include "verify/equiv/equiv.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "verify/equiv/interface.h"
#include "verify/equiv/parting.h"
#include "verify/equiv/proof.h"
#include "verify/equiv/search.h"

namespace tenet {
namespace {

/// Of the time, until each stage ends. The rest is for finding where the programs part.
constexpr double kShareBeforeProof = 0.2;
constexpr double kShareBeforeSolver = 0.6;
constexpr double kShareForProofs = 0.8;
constexpr double kShareForSearch = 0.95;

void lower(OutputVerdict& output, const Ruling& ruling) {
  if (ruling.verdict > output.verdict) output = {output.name, ruling.verdict, ruling.detail};
}

void lower_all(Equivalence& result, const Ruling& ruling) {
  for (OutputVerdict& output : result.outputs) lower(output, ruling);
}

void record_error(Equivalence& result, Difference difference) {
  lower_all(result, Ruling::refuted("the second program stops with an error: " + difference.error));
  result.difference = std::move(difference);
}

void decide_refused_call(const equiv::Call& call, const Deadline& deadline, Equivalence& result) {
  if (std::optional<Inputs> inputs = equiv::find_valid_inputs(call.claim, call.sizes, deadline))
    return record_error(result, {.inputs = *std::move(inputs), .error = call.refusal});
  lower_all(result, Ruling::unknown("the second program may stop with an error: " + call.refusal));
}

/// Decides the claim of one call, and lowers the verdicts of `result` to those that it finds.
class Decision {
 public:
  Decision(const equiv::Claim& claim, const EquivOptions& options, double seconds, Equivalence& result)
      : claim_(claim),
        options_(options),
        seconds_(seconds),
        deadline_(seconds),
        result_(result),
        search_(claim, options, constants_) {}

  /// The cheap steps come first: a run, a proof by normal forms, a closer look, and only then the solver.
  void decide() {
    std::vector<size_t> open(claim_.part_count());
    std::iota(open.begin(), open.end(), 0);
    std::vector<equiv::Mismatch> found = search_.before_proof(refutable(open), until(kShareBeforeProof));

    equiv::ProofTask task{claim_, options_.licences, constants_, equiv::node_results(claim_)};
    if (options_.wants_scripts) task.scripts = &result_.scripts;
    equiv::Proof proof;
    const auto prove = [&] {
      for (const equiv::Mismatch& mismatch : found) task.refuted.insert(mismatch.part);
      std::unordered_set<UOp> matched = std::move(proof.matched);
      proof = equiv::prove_claim(task, until(kShareForProofs));
      proof.matched.merge(matched);
      open.clear();
      for (size_t part = 0; part < claim_.part_count(); ++part) {
        if (!proof.parts[part].is_proved()) open.push_back(part);
        if (proof.with_other_constants.contains(part)) search_.look_closely_at(part);
      }
    };
    prove();
    if (found.empty()) found = search_.before_solver(refutable(open), until(kShareBeforeSolver));
    const auto is_refuted = [&](size_t part) {
      return std::ranges::count(found, part, &equiv::Mismatch::part) != 0;
    };
    const bool all_stop = !found.empty() && found[0].part >= claim_.result_count();
    const bool has_open_result =
        !std::ranges::all_of(std::views::iota(size_t{0}, claim_.result_count()), is_refuted);
    if (!all_stop && has_open_result && !std::ranges::all_of(open, is_refuted)) {
      task.uses_solver = true;
      prove();
    }
    if (found.empty()) found = search_.after_proof(refutable(open), proof.leads, until(kShareForSearch));

    for (auto& [part, detail, difference] : found) {
      if (part >= claim_.result_count()) return record_error(result_, std::move(difference));
      lower(result_.outputs[part], Ruling::refuted(detail));
      if (!result_.difference) result_.difference = std::move(difference);
    }
    record(proof);
    locate(open, proof.matched);
  }

 private:
  Deadline until(double share) const { return Deadline(deadline_.seconds_left() - (1 - share) * seconds_); }

  /// An unknown function may give the same results for other operands.
  std::vector<size_t> refutable(std::vector<size_t> parts) const {
    std::erase_if(parts, [&](size_t part) {
      return part < claim_.result_count() &&
             options_.unknown_calls.operands.contains(result_.outputs[part].name);
    });
    return parts;
  }

  void record(const equiv::Proof& proof) {
    std::optional<Rounding> of_checks;
    for (size_t part = claim_.result_count(); part < claim_.part_count(); ++part)
      of_checks = std::max(of_checks, proof.roundings[part]);
    for (size_t part = 0; part < claim_.part_count(); ++part) {
      if (part < claim_.result_count()) {
        OutputVerdict& output = result_.outputs[part];
        lower(output, proof.parts[part]);
        if (output.verdict == Verdict::Proved)
          output.rounding = std::max({output.rounding, proof.roundings[part], of_checks});
      } else if (!proof.parts[part].is_proved()) {
        const DataCheck& check = claim_.checks[part - claim_.result_count()];
        lower_all(result_,
                  Ruling::unknown(fmt::format("the second program may stop with an error: {}{}{}",
                                              check.opening, check.shows_value ? "..." : "", check.closing)));
      }
    }
  }

  void locate(std::span<const size_t> open, std::unordered_set<UOp> matched) {
    bool has_traced = false;
    for (const size_t part : open) {
      if (part >= claim_.result_count()) break;
      OutputVerdict& output = result_.outputs[part];
      if (const auto seen = search_.sightings().find(part); seen != search_.sightings().end()) {
        output.largest_difference = std::max(output.largest_difference.value_or(0), seen->second.difference);
        if (output.verdict == Verdict::Refuted && !std::exchange(has_traced, true)) {
          const double rounding =
              equiv::licensed_rounding(claim_.first[part], claim_.second[part], options_.licences);
          matched.merge(equiv::agreeing_results(claim_, seen->second, rounding, deadline_));
        }
      }
      if (!output.parting) output.parting = equiv::parting_of(claim_, part, matched);
    }
  }

  const equiv::Claim& claim_;
  const EquivOptions& options_;
  double seconds_;
  Deadline deadline_;
  Equivalence& result_;
  equiv::ConstantFolder constants_;
  equiv::Search search_;
};

/// The operands of unknown functions were compared as outputs. What was proved holds only if they are equal.
void settle_unknown_calls(const UnknownCalls& calls, Equivalence& result) {
  const auto is_operand = [&](const OutputVerdict& output) { return calls.operands.contains(output.name); };
  const auto operands = std::ranges::stable_partition(result.outputs, std::not_fn(is_operand));
  const std::vector<OutputVerdict> verdicts(operands.begin(), operands.end());
  result.outputs.erase(operands.begin(), operands.end());
  for (OutputVerdict& output : result.outputs) {
    // A type may be that of a stand-in.
    if (!calls.results.empty() && !result.difference)
      output.verdict = std::min(output.verdict, Verdict::Unknown);
    for (const OutputVerdict& operand : verdicts) {
      output.rounding = std::max(output.rounding, operand.rounding);
      if (operand.verdict == Verdict::Proved || output.verdict != Verdict::Proved) continue;
      lower(output, Ruling::unknown(
                        fmt::format("{} may differ: {}", calls.operands.at(operand.name), operand.detail)));
      output.parting = operand.parting;
    }
    if (output.verdict != Verdict::Proved) output.rounding.reset();
    if (calls.gap.empty() || output.verdict == Verdict::Refuted) continue;
    output.verdict = Verdict::Unknown;
    output.detail = calls.gap;
    output.rounding.reset();
  }
  for (const std::string& name : calls.results) {
    if (result.difference) result.difference->inputs.erase(name);
  }
}

}  // namespace

Verdict Equivalence::verdict() const {
  Verdict worst = Verdict::Proved;
  for (const OutputVerdict& output : outputs) worst = std::max(worst, output.verdict);
  return worst;
}

Equivalence decide_equivalence(const ComparedProgram& first, const ComparedProgram& second,
                               const EquivOptions& options) {
  const Deadline deadline(options.timeout);
  const std::vector<equiv::Call> calls = equiv::calls_of(first, second, options.licences);
  Equivalence result;
  for (const std::string& name : first.program.sink.arg_as<Names>())
    result.outputs.push_back({name, Verdict::Proved});
  for (size_t done = 0; done < calls.size(); ++done) {
    if (result.difference) {
      lower_all(result,
                Ruling::unknown("it was compared only at the defaults, where another output differs"));
      break;
    }
    const equiv::Call& call = calls[done];
    const double seconds = deadline.seconds_left() / static_cast<double>(calls.size() - done);
    if (call.refusal.empty()) {
      Decision(call.claim, options, seconds, result).decide();
    } else {
      decide_refused_call(call, Deadline(seconds), result);
    }
    if (!call.gap.empty()) lower_all(result, Ruling::unknown(call.gap));
  }
  settle_unknown_calls(options.unknown_calls, result);
  return result;
}

}  // namespace tenet
