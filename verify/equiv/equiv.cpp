#include "verify/equiv/equiv.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/calls.h"
#include "ir/symbolic.h"
#include "ir/typing.h"
#include "rules/shipped.h"
#include "verify/equiv/constants.h"
#include "verify/equiv/search.h"
#include "verify/equiv/sweep.h"

namespace tenet {
namespace {

/// The rest of the time is kept for the search for a difference.
constexpr double kShareForProofs = 0.75;

/// The second program's results, in the first's order.
UOp in_order_of(UOp first, UOp second) {
  const Names& names = first.arg_as<Names>();
  const Names& others = second.arg_as<Names>();
  if (!std::ranges::is_permutation(names, others)) {
    fail("outputs are matched by name, but the first program has `{}` and the second has `{}`",
         fmt::join(names, "`, `"), fmt::join(others, "`, `"));
  }
  UOps results;
  for (const std::string& name : names)
    results.push_back(second[std::ranges::find(others, name) - others.begin()]);
  return first.with_sources(results);
}

void check_inputs(UOp first, UOp second) {
  const std::vector<SizeVar> sizes = size_variables(first);
  for (const SizeVar& size : size_variables(second)) {
    const auto other = std::ranges::find(sizes, size.name, &SizeVar::name);
    if (other == sizes.end() || *other == size) continue;
    fail("`{}` is from {} to {} in the first program, but from {} to {} in the second", size.name,
         other->least, other->greatest, size.least, size.greatest);
  }
  std::map<std::string, UOp> named;
  for (const UOp param : find_all(first, Op::Param)) named.emplace(param.arg_as<ParamArg>().name, param);
  const auto describe = [](UOp param) {
    return fmt::format("{} of {}", is_state(param) ? "a state" : "an input", type_of(param));
  };
  for (const UOp param : find_all(second, Op::Param)) {
    const auto found = named.find(param.arg_as<ParamArg>().name);
    if (found == named.end() || found->second == param) continue;
    fail("`{}` is {} in the first program, but {} in the second", found->first, describe(found->second),
         describe(param));
  }
}

}  // namespace

Verdict Equivalence::verdict() const {
  Verdict worst = Verdict::Proved;
  for (const OutputVerdict& output : outputs) worst = std::max(worst, output.verdict);
  return worst;
}

Equivalence decide_equivalence(UOp first, UOp second, const EquivOptions& options) {
  const equiv::Deadline for_proofs(options.timeout * kShareForProofs);
  const equiv::Deadline for_all(options.timeout);
  second = in_order_of(first, second);
  check_inputs(first, second);

  const RuleSet rules(shipped_rules_of(Phase::Tensors), options.licences);
  Rewriter rewriter(rules);
  equiv::Constants constants;
  const auto prepared = [&](UOp sink) {
    return rewriter.rewrite(constants.folded(without_annotations(with_calls_inlined(sink))));
  };
  const UOp left = prepared(first);
  const UOp right = prepared(second);

  Equivalence result;
  equiv::TensorProver prover(options.licences, for_proofs, options.wants_scripts ? &result.scripts : nullptr);
  equiv::Sweep sweep(left, right, prover);
  std::vector<size_t> open;
  for (const std::string& name : first.arg_as<Names>()) {
    const size_t position = result.outputs.size();
    const TensorType type = type_of(first[position]);
    const TensorType other = type_of(second[position]);
    const Ruling ruling =
        type == other
            ? sweep.compare_results(position)
            : Ruling::refuted(fmt::format("it is {} in the first program and {} in the second", type, other));
    result.outputs.push_back({name, ruling.verdict, ruling.detail});
    if (ruling.verdict == Verdict::Unknown) open.push_back(position);
  }
  if (open.empty()) return result;

  const std::vector<equiv::Mismatch> mismatches =
      equiv::find_difference(first, second, open, prover.leads(), options.licences, for_all);
  for (const auto& [position, difference] : mismatches) {
    result.outputs[position].verdict = Verdict::Refuted;
    result.outputs[position].detail =
        fmt::format("element {} is {} in the first program and {} in the second", to_string(difference.index),
                    difference.first, difference.second);
  }
  if (!mismatches.empty()) result.difference = mismatches.front().difference;
  return result;
}

}  // namespace tenet
