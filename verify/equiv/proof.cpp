#include "verify/equiv/proof.h"

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "rules/engine/shipped.h"
#include "verify/equiv/constants.h"
#include "verify/equiv/control_flow.h"
#include "verify/equiv/sweep.h"

namespace tenet::equiv {
namespace {

/// The Sink's results, and then the bools that each check requires.
UOp with_requirements(UOp sink, std::span<const DataCheck> checks) {
  UOps requirements;
  for (const DataCheck& check : checks) requirements.push_back(requirement_behind(check.finding).holds);
  return with_extra_results(sink, requirements);
}

/// Lets a proof use the premises. Each input that one tests element by element is replaced by a guarded one,
/// which has an ordinary value wherever the test fails. That changes no run in which the premises hold.
struct Guards {
  explicit Guards(std::span<const UOp> premises) {
    for (const UOp premise : premises) {
      const Size count = product_of(premise.sizes());
      for (const UOp node : toposort(premise, [&](UOp reached) { return is_part_of_test(reached, count); })) {
        if (node.op() != Op::Param) {
          parts.insert(node);
          continue;
        }
        if (node.dtype() == DType::Bool) continue;
        const UOp passes =
            premise.sizes() == node.sizes() ? premise : moved(Op::Reshape, premise, {node.sizes()});
        UOp& input = guarded.try_emplace(node, node).first->second;
        input = where(passes, input, constant_like(node, is_float(node.dtype()) ? 1 : 0));
        parts.insert(input);
      }
    }
  }

  static bool is_part_of_test(UOp node, const Size& count) {
    return (has_flag(node.op(), Elementwise) || node.op() == Op::Reshape || node.op() == Op::Param) &&
           product_of(node.sizes()) == count;
  }

  NodeMap guarded;
  /// What the prover must look into.
  std::unordered_set<UOp> parts;
};

/// Null if the results have one type.
std::optional<Ruling> ruling_on_types(UOp first, UOp second) {
  if (type_of(first) == type_of(second)) return std::nullopt;
  // Two polynomials may agree at all the sizes that a run can have.
  const bool may_agree = first.dtype() == second.dtype() && first.shape().size() == second.shape().size() &&
                         (first.is_symbolic() || second.is_symbolic());
  return Ruling{
      may_agree ? Verdict::Unknown : Verdict::Refuted,
      fmt::format("it is {} in the first program and {} in the second", type_of(first), type_of(second))};
}

/// No part is proved unless each loop, branch and computed size is shown to match its counterpart.
Proof prove_with_control_flow(const ProofTask& task, const Deadline& deadline) {
  const size_t results = task.claim.result_count();
  const size_t parts = task.claim.part_count();
  Proof proof{
      std::vector(parts, Ruling::unknown("the programs' loops, branches and computed sizes do not pair up")),
      std::vector<std::optional<Rounding>>(parts)};
  const std::optional<Claim> plain = without_control_flow(task.claim);
  if (!plain) return proof;
  // The other licences take every input to be finite, and what a loop carries need not be.
  const Licences harmless{Licence::Reorder, Licence::Contract};
  const bool has_calls = std::ranges::any_of(
      toposort(concatenated(task.claim.first.sources(), findings_of(task.claim.premises))), is_function_call);
  const Licences licences = !has_calls                       ? task.licences
                            : task.licences.covers(harmless) ? harmless
                                                             : Licences();
  ProofTask inner{*plain, licences, task.constants};
  inner.uses_solver = task.uses_solver;
  inner.scripts = task.scripts;
  const Proof found = prove_claim(inner, deadline);
  std::optional<Rounding> rounding;
  std::optional<Ruling> gap;
  for (size_t part = results; part < plain->result_count(); ++part) {
    rounding = std::max(rounding, found.roundings[part]);
    if (!gap && !found.parts[part].is_proved())
      gap = Ruling::unknown("a loop, a branch or a computed size may differ: " + found.parts[part].detail);
  }
  for (size_t part = 0; part < parts; ++part) {
    const size_t own = part < results ? part : part - results + plain->result_count();
    const Ruling& ruling = found.parts[own];
    proof.parts[part] = gap.value_or(ruling.is_proved() ? ruling : Ruling::unknown(ruling.detail));
    proof.roundings[part] = std::max(rounding, found.roundings[own]);
  }
  return proof;
}

}  // namespace

Proof prove_claim(const ProofTask& task, const Deadline& deadline) {
  const Claim& claim = task.claim;
  if (has_control_flow(claim)) return prove_with_control_flow(task, deadline);
  // A licensed rule may give a value where there was none, and so hide a fault of the second program.
  const RuleSet rules(shipped_rules_of(Phase::Tensors), {});
  Rewriter rewriter(rules);
  const auto simplified = [&](UOp sink) { return rewriter.rewrite(task.constants.folded(sink)); };
  const UOp left = simplified(with_requirements(claim.first, claim.premises));
  const UOp right = simplified(with_requirements(claim.second, claim.checks));
  const size_t results = claim.result_count();

  Proof proof{std::vector<Ruling>(claim.part_count()),
              std::vector<std::optional<Rounding>>(claim.part_count())};
  std::vector<size_t> open;
  bool all_are_proved = true;
  for (size_t part = 0; part < claim.part_count(); ++part) {
    auto ruling = part < results ? ruling_on_types(left[part], right[part]) : std::nullopt;
    if (!ruling && task.refuted.contains(part)) ruling = Ruling::unknown("it differs");
    if (ruling) proof.parts[part] = *ruling;
    if (!ruling) open.push_back(part);
    all_are_proved &= !ruling;
  }
  TensorProver prover(task.licences, task.constants, task.uses_solver, deadline, task.scripts);
  const auto attempt = [&](const NodeMap& guarded) {
    const UOp first = substitute(left, guarded);
    Sweep sweep(first, substitute(right, guarded), prover);
    std::erase_if(open, [&](size_t part) {
      const Likeness found = part < results ? sweep.compare_results(part)
                                            : sweep.derive_result(part, first.sources().subspan(results));
      proof.roundings[part] = found.rounding;
      if (found.differs_in_a_constant) proof.with_other_constants.insert(part);
      return (proof.parts[part] = found.ruling).is_proved();
    });
    if ((open.empty() && all_are_proved) || task.watched.empty()) return;
    const UOp images = substitute(
        simplified(first.graph().make(Op::Sink, task.watched, Names(task.watched.size()))), guarded);
    for (size_t position = 0; position < task.watched.size(); ++position) {
      if (sweep.has_counterpart(images[position])) proof.matched.insert(task.watched[position]);
    }
  };
  const Guards guards(left.sources().subspan(results));
  if (!guards.guarded.empty()) {
    prover.look_into(guards.parts);
    attempt(guards.guarded);
    prover.look_into({});
  }
  // The guards make the terms larger, so a proof that does not need them may still be found without.
  if (guards.guarded.empty() || (!open.empty() && !deadline.has_passed())) attempt({});
  proof.leads = prover.leads();
  return proof;
}

}  // namespace tenet::equiv
