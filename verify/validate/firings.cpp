#include <algorithm>
#include <utility>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"
#include "rules/engine/match.h"
#include "rules/language/subterms.h"
#include "verify/validate/firings/rechecker.h"
#include "verify/validate/tensors/same_tensor.h"
#include "verify/validate/validator.h"

namespace tenet {

namespace {

/// How many nodes of a graph a term spans. A broadcast and a reduction that keeps its axes may take two.
int height_in_nodes(const Term& term) {
  int below = 0;
  for (const Term& operand : term.operands) below = std::max(below, height_in_nodes(operand));
  const bool takes_two = term.op == Op::Expand || term.kind == Term::Kind::Reduce;
  return term.operands.empty() || term.kind == Term::Kind::List ? 0 : below + (takes_two ? 2 : 1);
}

/// Copies of both sides with their named ops inlined, and with an input for each tensor in `shared`.
UOps unfolded(Graph& graph, UOp before, UOp after, const std::unordered_set<UOp>& shared) {
  NodeMap copies;
  for (const UOp node : shared) copies[node] = make_param(graph, fmt::to_string(node.id()), type_of(node));
  for (const UOp node : toposort(UOps{before, after}, [&](UOp next) { return !shared.contains(next); })) {
    UOps sources;
    for (const UOp source : node.sources()) sources.push_back(copies.at(source));
    copies[node] = graph.make(node.op(), sources, node.arg());
  }
  return {without_annotations(with_calls_inlined(copies.at(before))),
          without_annotations(with_calls_inlined(copies.at(after)))};
}

Ruling same_terms(ElementComparer& comparer, const Rule& rule, UOp before, UOp after) {
  int height = 0;
  for (const RuleInstance& output : rule.instances().first(rule.output_count()))
    height = std::max({height, height_in_nodes(output.pattern), height_in_nodes(output.result)});
  if (!calls_named_ops(rule.instances()[0])) return same_tensor(comparer, before, after, height);
  const auto is_plain = [](UOp node) { return node.sources().empty() || constant_behind(node); };
  return compare_at_cuts(before, after, height, is_plain, [&](const std::unordered_set<UOp>& cut) {
    Graph own;
    const UOps sides = unfolded(own, before, after, cut);
    return same_tensor(comparer, sides[0], sides[1], static_cast<int>(own.size()));
  });
}

}  // namespace

void CompilationValidator::rule_fired(const Rule& rule, UOp before, UOp after) {
  if (skips(Firings)) return;
  const size_t number = rule_numbers_.try_emplace(&rule, rule_numbers_.size()).first->second;
  auto& batch = firings_[moves_tensors(rule) ? 0 : number % kBatches];
  batch.emplace_back(&rule, before, after);
  if (batch.size() > 1) return;
  ledger_.defer(Check::Firing, "rules", [this, &batch] {
    Rechecker scalars(licences_);
    std::optional<ElementComparer> tensors;
    for (const auto& [fired, left, right] : std::exchange(batch, {})) {
      const Ruling ruling = unknown_if_thrown([&] {
        if (!moves_tensors(*fired) || !licences_.covers(fired->needs()))
          return scalars.recheck(*fired, left, right);
        const auto is_an_instance = [&] { return scalars.recheck(*fired, left, right).is_proved(); };
        // Term by term, nothing shows that sums may be split, joined or distributed.
        if (!fired->needs().empty() && is_an_instance()) return Ruling();
        if (!tensors || tensors->licences() != fired->needs()) tensors.emplace(fired->needs());
        const Ruling by_terms = same_terms(*tensors, *fired, left, right);
        return by_terms.verdict == Verdict::Unknown && is_an_instance() ? Ruling() : by_terms;
      });
      ledger_.record(Check::Firing, fired->name(), ruling);
    }
  });
}

}  // namespace tenet
