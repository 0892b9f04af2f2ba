#include "ir/program/checks.h"

#include <algorithm>
#include <array>
#include <set>

#include "ir/core/build.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/traverse.h"
#include "ir/text/elaborate.h"

namespace tenet {
namespace {

UOp opposite_of(UOp truth) { return truth.op() == Op::Not ? truth[0] : unary(Op::Not, truth); }

UOp is_clear(UOp findings) { return binary(Op::Eq, findings, constant_like(findings, kNothingWrong)); }

}  // namespace

UOp finding_of(Requirement requirement) {
  UOp values = requirement.values;
  if (values.dtype() != DType::I64) values = cast(values, DType::I64);
  if (values.facts().lo <= kNothingWrong)
    values = binary(Op::Max, values, constant_like(values, kNothingWrong + 1));
  std::array sources{opposite_of(requirement.holds), values, constant_like(values, kNothingWrong)};
  broadcast_together(sources);
  const UOp findings = where(sources[0], sources[1], sources[2]);
  if (findings.shape().empty()) return findings;
  return findings.graph().make(Op::Reduce, {findings}, ReduceArg{ReduceKind::Maximum, all_axes(findings)});
}

Requirement requirement_behind(UOp finding) {
  if (finding.op() == Op::Let) {
    const ComputedSizes sizes({&finding, 1});
    const auto [holds, values] = requirement_behind(finding.sources().back());
    return {sizes.attached(holds), sizes.attached(values)};
  }
  const bool is_reduced =
      finding.op() == Op::Reduce && finding.arg_as<ReduceArg>().kind == ReduceKind::Maximum;
  const UOp findings = is_reduced ? finding[0] : finding;
  if (findings.op() == Op::Where && findings[2] == constant_like(findings, kNothingWrong) &&
      findings[1].facts().lo > kNothingWrong && findings[0].sizes() == findings.sizes()) {
    const UOp values = findings[1];
    const bool is_raised = values.op() == Op::Max && values[1] == constant_like(values, kNothingWrong + 1);
    return {opposite_of(findings[0]), is_raised ? values[0] : values};
  }
  return {is_clear(findings), findings};
}

UOps findings_of(std::span<const DataCheck> checks) {
  UOps findings;
  for (const DataCheck& check : checks) findings.push_back(check.finding);
  return findings;
}

void enforce(const DataCheck& check, const Array& finding) {
  const Scalar value = finding.at(0);
  if (value.as_int() == kNothingWrong) return;
  const std::string message = check.opening + (check.shows_value ? value.to_string() : "") + check.closing;
  if (check.assumes != Assumption::None) throw BrokenAssumption(check.assumes, message);
  throw InputError(message);
}

UOp with_extra_results(UOp sink, std::span<const UOp> extras, std::string_view stem) {
  if (extras.empty()) return sink;
  const UOps results = concatenated(sink.sources(), extras);
  Names names = sink.arg_as<Names>();
  std::set<std::string> taken(names.begin(), names.end());
  // A result that had the name of a state would be its next value.
  for (const UOp node : toposort(results)) {
    if (node.op() == Op::Param) taken.insert(node.arg_as<ParamArg>().name);
  }
  for (size_t i = 0; i < extras.size(); ++i) {
    std::string name = fmt::format("{}_{}", stem, i);
    while (taken.contains(name)) name += '_';
    names.push_back(name);
  }
  return sink.graph().make(Op::Sink, results, names);
}

UOp with_findings(UOp sink, std::span<const DataCheck> checks) {
  if (checks.empty()) return sink;
  const UOps findings = findings_of(checks);
  const UOp whole = with_extra_results(sink, findings, "check");

  const Names& names = whole.arg_as<Names>();
  UOps results(whole.sources().begin(), whole.sources().end());
  UOp worst = findings[0];
  for (const UOp finding : std::span(findings).subspan(1)) worst = binary(Op::Max, worst, finding);
  for (const UOp param : find_all(whole, Op::Param)) {
    const size_t place = std::ranges::find(names, param.arg_as<ParamArg>().name) - names.begin();
    if (is_state(param) && place < results.size() && results[place] != param)
      results[place] = where(is_clear(worst), results[place], param);
  }
  return whole.with_sources(results);
}

}  // namespace tenet
