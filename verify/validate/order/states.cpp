#include "verify/validate/order/states.h"

#include <algorithm>

namespace tenet::order {

States::States(UOp kernel_graph) : root_(kernel_graph) {
  const auto is_outside_kernels = [&](UOp node) { return node == kernel_graph || node.op() != Op::Sink; };
  for (const UOp node : toposort(kernel_graph, is_outside_kernels)) {
    if (node.op() == Op::Call) {
      calls_.push_back(node);
    } else if (node.op() == Op::After) {
      State state = of(node[0]);
      if (node.sources().size() > 1 && node[1].op() == Op::Call && of(node[1][1]).buffer == state.buffer)
        state.writer = node[1];
      states_.emplace(node, state);
    } else if (node != kernel_graph) {
      states_.emplace(node, State{node, UOp()});
    }
  }
}

std::string States::call_name(UOp call) const {
  return fmt::format("call {}, which writes {},", position_of(call),
                     values::name_of_buffer(of(call[1]).buffer));
}

std::string States::state_name(const State& state) const {
  if (!state.writer) return values::name_of_buffer(state.buffer) + " as it is at the start";
  return fmt::format("{} as call {} leaves it", values::name_of_buffer(state.buffer),
                     position_of(state.writer));
}

size_t States::position_of(UOp call) const { return std::ranges::find(calls_, call) - calls_.begin(); }

}  // namespace tenet::order
