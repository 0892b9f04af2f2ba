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

/// Copies of both sides with their named ops inlined, and with an input for each tensor that they share.
UOps unfolded(Graph& graph, UOp before, UOp after) {
  const std::unordered_set<UOp> shared =
      nearest_shared(before, after, [](UOp node) { return node.sources().empty() || constant_behind(node); });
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
        // Term by term, nothing shows that sums may be split, joined or distributed.
        if (!fired->needs().empty() && scalars.recheck(*fired, left, right).is_proved()) return Ruling();
        if (!tensors || tensors->licences() != fired->needs()) tensors.emplace(fired->needs());
        if (!calls_named_ops(fired->instances()[0])) return same_tensor(*tensors, left, right);
        Graph own;
        const UOps sides = unfolded(own, left, right);
        return same_tensor(*tensors, sides[0], sides[1]);
      });
      ledger_.record(Check::Firing, fired->name(), ruling);
    }
  });
}

}  // namespace tenet
