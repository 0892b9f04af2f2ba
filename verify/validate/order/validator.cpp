#include "verify/validate/validator.h"
#include "verify/validate/order/checks.h"

namespace tenet {

void CompilationValidator::writes_ordered(UOp before, UOp after) {
  if (skips(Order)) return;
  const order::Claims claims{ledger_, Check::Order, "order_writes"};
  ledger_.defer(claims.check, claims.subject, [claims, before, after] {
    const order::States graph(after);
    check_same_calls(order::States(before), graph, claims);
    check_edges(graph, claims);
  });
}

void CompilationValidator::memory_planned(UOp kernel_graph, const MemoryPlan& plan) {
  if (skips(Order)) return;
  ledger_.defer(Check::Order, "plan_memory", [&ledger = ledger_, kernel_graph, plan] {
    const order::States graph(kernel_graph);
    // The optimiser has rebuilt the graph and added calls since the edges were checked.
    check_edges(graph, {ledger, Check::Order, "optimize_kernels"});
    if (check_sequence(graph, plan, {ledger, Check::Order, "plan_memory"})) {
      check_arena(graph, plan, {ledger, Check::Memory, "plan_memory"});
    } else {
      ledger.record(Check::Memory, "plan_memory",
                    Ruling::unknown("its calls are wrong, so no buffer has a known lifetime"));
    }
  });
}

}  // namespace tenet
