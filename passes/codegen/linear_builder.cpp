#include "passes/codegen/linear_builder.h"

#include <algorithm>

#include "ir/core/build.h"

namespace tenet {
namespace {

LinearScope* deeper(LinearScope* a, LinearScope* b) { return b->depth > a->depth ? b : a; }

}  // namespace

UOp LinearBuilder::append(UOp instruction, LinearScope* scope) {
  scope->instructions.push_back(instruction);
  homes_.emplace(instruction, scope);
  return instruction;
}

// A store stays where the kernel has it, so a repeat of an earlier one has to be told apart from it.
UOp LinearBuilder::append_store(UOp address, UOp value, UOp gate, LinearScope* scope, Op op) {
  const UOp store = graph_.make(op, {address, value, gate});
  if (!homes_.contains(store)) return append(store, scope);
  const UOp again = after(address[0], place(graph_.index(std::ssize(homes_))));
  return append_store(place(address.with_sources(UOps{again, address[1]})), value, gate, scope, op);
}

UOp LinearBuilder::place(UOp instruction) {
  if (homes_.contains(instruction)) return instruction;
  LinearScope* scope = program_;
  for (const UOp source : instruction.sources()) scope = deeper(scope, homes_.at(source));
  return append(instruction, scope);
}

UOp LinearBuilder::place_all(UOp root) {
  for (const UOp node : toposort(root, [&](UOp reached) { return !homes_.contains(reached); })) place(node);
  return root;
}

LinearScope* LinearBuilder::open(LinearScope* parent, UOp opener) {
  LinearScope* scope =
      &scopes_.emplace_back(LinearScope{parent, parent->depth + 1, opener, {}, {}, parent->known});
  append(opener, scope);
  return scope;
}

LinearScope* LinearBuilder::open_branch(LinearScope* parent, UOp condition) {
  // A second branch on one condition has to be told apart from the first.
  while (homes_.contains(graph_.make(Op::If, {condition})))
    condition = place_all(condition & graph_.boolean(true));
  return open(parent, graph_.make(Op::If, {condition}));
}

UOp LinearBuilder::close(LinearScope* scope, UOp closer) {
  for (const UOp node : scope->lowered_here) lowered_.erase(node);
  std::ranges::copy(scope->instructions, std::back_inserter(scope->parent->instructions));
  append(closer, scope->parent);
  for (const UOp instruction : scope->epilogue) append(instruction, scope->parent);
  return closer;
}

UOp LinearBuilder::close_branches(LinearScope* inner, const LinearScope* outer, UOp done) {
  for (; inner != outer; inner = inner->parent) done = close(inner, graph_.make(Op::EndIf, {inner->opener}));
  return done;
}

void LinearBuilder::remember(UOp node, UOp instruction, LinearScope* scope) {
  lowered_[node] = instruction;
  scope->lowered_here.push_back(node);
}

void LinearBuilder::bind(UOp range, UOp value, LinearScope* scope) {
  remember(range, value, scope);
  range_scopes_[range] = scope;
}

void LinearBuilder::unbind(UOp range) {
  std::erase_if(lowered_, [&](const auto& entry) { return entry.first.depends_on(range); });
}

LinearScope* LinearBuilder::scope_of(UOp node, LinearScope* outermost) const {
  for (const UOp range : node.free_ranges()) outermost = deeper(outermost, range_scopes_.at(range));
  return outermost;
}

}  // namespace tenet
