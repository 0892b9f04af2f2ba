#include "verify/equiv/equiv.h"

#include <algorithm>

#include "verify/equiv/interface.h"
#include "verify/equiv/proof.h"
#include "verify/equiv/search.h"

namespace tenet {
namespace {

/// The rest of the time is kept for the search for a difference.
constexpr double kShareForProofs = 0.75;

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

void decide_call(const equiv::Call& call, const EquivOptions& options, double seconds, Equivalence& result) {
  const Deadline for_all(seconds);
  if (!call.refusal.empty()) return decide_refused_call(call, for_all, result);
  const equiv::Claim& claim = call.claim;
  const Deadline for_proofs(seconds * kShareForProofs);
  const equiv::Proof proof = equiv::prove_claim(claim, options.licences, for_proofs,
                                                options.wants_scripts ? &result.scripts : nullptr);

  std::vector<size_t> open;
  for (size_t part = 0; part < claim.part_count(); ++part) {
    const Ruling& ruling = proof.parts[part];
    if (!ruling.is_proved()) open.push_back(part);
    if (part < claim.result_count()) {
      lower(result.outputs[part], ruling);
    } else if (!ruling.is_proved()) {
      const DataCheck& check = claim.checks[part - claim.result_count()];
      lower_all(result,
                Ruling::unknown(fmt::format("the second program may stop with an error: {}{}{}",
                                            check.opening, check.shows_value ? "..." : "", check.closing)));
    }
  }
  if (!call.gap.empty()) lower_all(result, Ruling::unknown(call.gap));
  if (open.empty()) return;

  for (auto& [part, detail, difference] :
       equiv::find_difference(claim, open, proof.leads, options.licences, for_all)) {
    if (part >= claim.result_count()) return record_error(result, std::move(difference));
    lower(result.outputs[part], Ruling::refuted(detail));
    if (!result.difference) result.difference = std::move(difference);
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
    if (result.verdict() == Verdict::Refuted) {
      lower_all(result,
                Ruling::unknown("it was compared only at the defaults, where another output differs"));
      break;
    }
    decide_call(calls[done], options, deadline.seconds_left() / static_cast<double>(calls.size() - done),
                result);
  }
  return result;
}

}  // namespace tenet
