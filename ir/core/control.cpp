#include "ir/core/control.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"

namespace tenet {
namespace {

bool is_one_bool(UOp node) { return type_of(node) == TensorType{DType::Bool}; }

}  // namespace

LoopCall::LoopCall(Op op, std::span<const UOp> sources, const Arg& arg) : stops_early(op == Op::While) {
  const Ints* counts = std::get_if<Ints>(&arg);
  if (sources.empty() || sources[0].op() != Op::Sink || counts == nullptr || counts->size() != 3)
    fail("`{}` needs a function, and the numbers of its result, carried tensors and sequences", op);
  function = sources[0];
  const int64_t results = std::ssize(function.arg_as<Names>());
  const int64_t carried_count = (*counts)[1];
  const int64_t sequence_count = (*counts)[2];
  if (sequence_count < 1 && !stops_early) fail("`scan` needs a sequence, which gives it its number of steps");
  if (carried_count < 0 || carried_count > results)
    fail("`{}` carries {} tensor(s), but its function gives {}", op, carried_count, results);
  if ((*counts)[0] < 0 || (*counts)[0] >= results || sequence_count < 0 ||
      sequence_count >= std::ssize(sources) - carried_count)
    fail("`{}` has too few results or operands", op);
  if (sequence_count == 0 && results > carried_count)
    fail("`while` needs a sequence to collect rows, since that gives their number");
  carried = sources.subspan(1, carried_count);
  sequences = sources.subspan(1 + carried_count, sequence_count);
  invariants = sources.subspan(1 + carried_count + sequence_count);
  if (stops_early && (carried.empty() || !is_one_bool(carried[0])))
    fail("the first tensor that `while` carries must be a bool[], which says whether to go on");
  for (size_t i = 0; i < carried.size(); ++i) {
    if (type_of(carried[i]) != type_of(function[i]))
      fail("`{}` carries {}, but its function gives {} in its place", op, type_of(carried[i]),
           type_of(function[i]));
  }
  for (const UOp sequence : sequences) {
    if (sequence.shape().empty()) fail("`{}` cannot take the rows of {}", op, type_of(sequence));
    if (const Size first = sequences[0].sizes()[0]; sequence.sizes()[0] != first) {
      fail_for_want_of({SizeNeed::Equal, sequence.sizes()[0], first},
                       "`{}` needs sequences of one length, not {} and {}", op, first, sequence.sizes()[0]);
    }
  }
}

std::optional<Size> LoopCall::steps() const {
  return sequences.empty() ? std::nullopt : std::optional(sequences[0].sizes()[0]);
}

TensorType LoopCall::result_type(size_t position) const {
  Sizes sizes = function[position].sizes();
  if (position >= carried.size()) sizes.insert(sizes.begin(), steps().value());
  return TensorType::of_sizes(function[position].dtype(), std::move(sizes));
}

BranchCall::BranchCall(std::span<const UOp> sources) {
  if (sources.size() < 3 || sources[0].op() != Op::Sink || sources[1].op() != Op::Sink)
    fail("`branch` needs two functions and a condition");
  if_true = sources[0];
  if_false = sources[1];
  condition = sources[2];
  arguments = sources.subspan(3);
  if (!is_one_bool(condition)) fail("`branch` needs a bool[] as its condition, not {}", type_of(condition));
  if (if_true.sources().size() != if_false.sources().size())
    fail("the two sides of `branch` give {} and {} results", if_true.sources().size(),
         if_false.sources().size());
  for (size_t i = 0; i < if_true.sources().size(); ++i) {
    if (type_of(if_true[i]) != type_of(if_false[i]))
      fail("one side of `branch` gives {} where the other gives {}", type_of(if_true[i]),
           type_of(if_false[i]));
  }
}

UOps make_loop(Op op, UOp function, const UOps& carried, const UOps& sequences, const UOps& invariants) {
  const UOps sources =
      concatenated(concatenated(UOps{function}, carried), concatenated(sequences, invariants));
  UOps results;
  while (results.size() < function.sources().size()) {
    const Ints counts = {std::ssize(results), std::ssize(carried), std::ssize(sequences)};
    results.push_back(function.graph().make(op, sources, counts));
  }
  return results;
}

UOps make_branch(UOp condition, UOp if_true, UOp if_false, const UOps& arguments) {
  const UOps sources = concatenated(UOps{if_true, if_false, condition}, arguments);
  UOps results;
  while (results.size() < if_true.sources().size())
    results.push_back(condition.graph().make(Op::Branch, sources, std::ssize(results)));
  return results;
}

TensorType row_type(UOp sequence) {
  const Sizes sizes = sequence.sizes();
  if (sizes.empty()) fail("{} has no rows", type_of(sequence));
  return TensorType::of_sizes(sequence.dtype(), {sizes.begin() + 1, sizes.end()});
}

bool may_never_end(UOp node) {
  const auto is_unlimited = [](UOp one) { return one.op() == Op::While && !LoopCall(one).steps(); };
  return is_unlimited(node) ||
         (is_function_call(node) && std::ranges::any_of(toposort(callees_of(node)), is_unlimited));
}

bool has_control_flow(UOp root) {
  return std::ranges::any_of(toposort(root), [](UOp node) {
    return is_loop_call(node) || node.op() == Op::Branch || node.op() == Op::Measure;
  });
}

}  // namespace tenet
