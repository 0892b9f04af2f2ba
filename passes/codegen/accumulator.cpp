#include "passes/codegen/accumulator.h"

#include "ir/core/build.h"

namespace tenet {

Accumulator::Accumulator(LinearBuilder& builder, UOp fold, UOp registers, UOp initial, LinearScope* scope)
    : builder_(&builder), fold_(fold), registers_(registers) {
  write(initial, scope);
}

UOp Accumulator::step(const NodeMap& trip, LinearScope* scope,
                      const std::function<void(std::span<const UOp>)>& lower) {
  UOps operands;
  for (const UOp operand : fold_.operands().subspan(1))
    operands.push_back(value_given(substitute(operand, trip), scope->known));
  // A tensor core, like an fma, adds to the total itself.
  const bool is_mma = operands[0].op() == Op::Mma;
  if (is_mma) operands = {operands[0][0], operands[0][1]};
  lower(operands);
  for (UOp& operand : operands) operand = builder_->lowered(operand);
  const UOp total = read();
  const UOp next = operands.size() == 1 ? binary(combiner(fold_.arg_as<ReduceKind>()), total, operands[0])
                                        : builder_->graph().make(is_mma ? Op::Mma : Op::Fma,
                                                                 concatenated(operands, UOps{total}));
  return write(builder_->place(next), scope);
}

UOp Accumulator::read() const { return builder_->place_all(load(address())); }

UOp Accumulator::address() const {
  Graph& graph = builder_->graph();
  return builder_->place_all(graph.make(Op::Address, {registers_, graph.index(0)}, registers_.shape()[0]));
}

UOp Accumulator::write(UOp value, LinearScope* scope) {
  const UOp always = builder_->place(builder_->graph().boolean(true));
  const UOp store = builder_->append_store(address(), value, always, scope);
  wait_for(store);
  return store;
}

}  // namespace tenet
