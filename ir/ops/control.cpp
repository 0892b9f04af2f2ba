#include "ir/ops/control.h"

#include <algorithm>

#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

constexpr size_t kMostUnrolledNodes = 4'000'000;

/// Moves nodes into functions, which all take the same arguments.
class Outliner {
 public:
  explicit Outliner(const UOps& parameters) {
    for (const UOp parameter : parameters) passed(parameter);
  }

  /// Any node that is not `is_inner` becomes an argument, unless it is a constant.
  UOp function(const UOps& results, std::string_view name, const NodePredicate& is_inner) {
    const auto stays = [](UOp node) { return node.is_const() || node.op() == Op::Sink; };
    NodeMap moved;
    const auto within = [&](std::span<const UOp> nodes) {
      UOps parts;
      for (const UOp node : nodes)
        parts.push_back(stays(node) ? node : moved.contains(node) ? moved.at(node) : passed(node));
      return parts;
    };
    const auto enters = [&](UOp node) {
      return !stays(node) && !parameters_.contains(node) && is_inner(node);
    };
    for (const UOp node : toposort(results, enters)) moved[node] = node.with_sources(within(node.sources()));
    Names names;
    while (names.size() < results.size())
      names.push_back(results.size() == 1 ? std::string(name) : fmt::format("{}.{}", name, names.size()));
    return results.at(0).graph().make(Op::Sink, within(results), names);
  }

  const UOps& arguments() const { return arguments_; }

 private:
  UOp passed(UOp node) {
    const auto [entry, is_new] = parameters_.try_emplace(node);
    if (!is_new) return entry->second;
    const auto [dtype, shape, sizes] = type_of(node);
    const BufferArg parameter{Space::Argument, std::ssize(arguments_), dtype, shape, sizes};
    arguments_.push_back(node);
    return entry->second = node.graph().make(Op::Buffer, {}, parameter);
  }

  NodeMap parameters_;
  UOps arguments_;
};

UOps loop_of(Op op, const UOps& initial, const UOps& sequences, const LoopStep& step) {
  LoopBuilder builder(initial, sequences);
  return builder.finish(op, {step(builder.carried(), builder.rows())}).results;
}

UOp nothing_wrong(UOp like) { return like.graph().constant(DType::I64, kNothingWrong); }
UOp is_clear(UOp finding) { return equal(finding, nothing_wrong(finding)); }

/// The checks take the results from `first` on as their findings.
Block with_findings_at(size_t first, UOps results, std::vector<DataCheck> checks) {
  for (size_t i = 0; i < checks.size(); ++i) checks[i].finding = results[first + i];
  results.erase(results.begin() + first, results.begin() + first + checks.size());
  return {std::move(results), std::move(checks)};
}

UOps step_of(const LoopCall& loop, const UOps& carried, const UOps& rows) {
  return applied(loop.function, concatenated(concatenated(carried, rows), loop.invariants));
}

/// What a While gives at a row after it has stopped.
UOps idle_step(const LoopCall& loop, UOps carried) {
  for (const UOp row : loop.function.sources().subspan(carried.size()))
    carried.push_back(full(row.graph(), row.sizes(), Scalar::from_int(row.dtype(), 0)));
  return carried;
}

UOps selected(UOp condition, UOps if_true, const UOps& if_false) {
  for (size_t i = 0; i < if_true.size(); ++i) if_true[i] = select(condition, if_true[i], if_false[i]);
  return if_true;
}

UOps listed(std::span<const UOp> nodes) { return {nodes.begin(), nodes.end()}; }

}  // namespace

// It is an input and not yet a parameter, which could be taken for one of a loop within the step.
UOp stand_in(Graph& graph, const TensorType& type) {
  UOp input;
  for (size_t known = graph.size(), number = known; graph.size() == known; ++number)
    input = make_param(graph, fmt::format("a value within a loop ({})", number), type);
  return input;
}

LoopBuilder::LoopBuilder(const UOps& initial, const UOps& sequences) : sequences_(sequences) {
  if (initial.empty() && sequences.empty()) fail("a loop needs a tensor to carry, or a sequence");
  for (const UOp first : initial) carry(first);
  for (const UOp sequence : sequences) rows_.push_back(stand_in(sequence.graph(), row_type(sequence)));
}

UOp LoopBuilder::carry(UOp first) {
  initial_.push_back(first);
  return carried_.emplace_back(stand_in(first.graph(), type_of(first)));
}

Block LoopBuilder::finish(Op op, Block step, const std::unordered_set<UOp>* outer) {
  const size_t count = carried_.size();
  UOps& next = step.results;
  if (next.size() < std::max<size_t>(count, 1))
    fail("the loop carries {} tensor(s), but its step gives {}", count, next.size());
  for (const DataCheck& check : step.checks) {
    const UOp earlier = carry(nothing_wrong(check.finding));
    next.insert(next.begin() + std::ssize(carried_) - 1, where(is_clear(earlier), check.finding, earlier));
    if (op == Op::While) next[0] = next[0] & is_clear(check.finding);
  }
  std::unordered_set<UOp> staying;
  const auto is_own = [&](UOp node) {
    return outer != nullptr && node.op() != Op::Sink && !outer->contains(node);
  };
  std::ranges::copy_if(toposort(step.sizes.attached(next), is_own), std::inserter(staying, staying.end()),
                       may_never_end);
  return with_findings_at(count, outlined(op, next, step.sizes, std::move(staying)), std::move(step.checks));
}

UOps LoopBuilder::outlined(Op op, const UOps& results, const ComputedSizes& own,
                           std::unordered_set<UOp> varying) const {
  const UOps parameters = concatenated(carried_, rows_);
  const UOps closed = own.attached(results);
  const UOps nodes = nodes_outside_callees(closed);
  varying.insert(parameters.begin(), parameters.end());
  const auto spread = [&](const NodePredicate& varies) {
    for (const UOp node : nodes) {
      if (std::ranges::any_of(node.sources(), [&](UOp source) { return varying.contains(source); }) ||
          varies(node))
        varying.insert(node);
    }
  };
  spread([](UOp /*node*/) { return false; });
  // A size that the step computes stays in it, and so does whatever names that size.
  ComputedSizes inner = own;
  for (const UOp node : nodes) {
    if (node.op() != Op::Let || !varying.contains(node)) continue;
    for (const UOp measure : node.sources().first(node.sources().size() - 1)) inner.add(measure);
  }
  if (!inner.empty()) {
    spread([&](UOp node) {
      return std::ranges::any_of(variables_named_by(node),
                                 std::bind_front(&ComputedSizes::defines, &inner)) ||
             !inner.needed_by(callees_of(node)).empty();
    });
  }
  Outliner outliner(parameters);
  const UOp function = outliner.function(closed, "step", [&](UOp node) { return varying.contains(node); });
  return make_loop(op, function, initial_, sequences_,
                   listed(std::span(outliner.arguments()).subspan(parameters.size())));
}

UOps scan(const UOps& initial, const UOps& sequences, const LoopStep& step) {
  return loop_of(Op::Scan, initial, sequences, step);
}

UOps while_loop(const UOps& initial, const UOps& sequences, const LoopStep& step) {
  return loop_of(Op::While, initial, sequences, step);
}

UOps unrolled_scan(const UOps& initial, const UOps& sequences, const LoopStep& step) {
  const Size length = size_of(sequences.at(0), 0);
  if (!length.is_fixed())
    fail_unfixed(length, fmt::format("it must write out the {} steps of a loop", length));
  const Graph& graph = sequences[0].graph();
  const size_t most_nodes = graph.size() + kMostUnrolledNodes;
  UOps carried = initial;
  std::vector<UOps> collected;
  // With no rows, a step on a row of zeros gives the types.
  for (int64_t row = 0; row < std::max<int64_t>(length.constant(), 1); ++row) {
    UOps rows;
    for (const UOp all : sequences)
      rows.push_back(pick(length == 0 ? pad(all, widths_on_axis(all, 0, 0, 1)) : all, 0, row));
    const UOps results = step(carried, rows);
    if (length != 0) std::copy_n(results.begin(), carried.size(), carried.begin());
    collected.resize(results.size() - carried.size());
    for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[carried.size() + i]);
    if (graph.size() > most_nodes) fail("the {} steps of a loop are too many to write out", length);
  }
  for (const UOps& rows : collected) carried.push_back(narrow(stack(rows, 0), 0, 0, length));
  return carried;
}

Block branch(UOp condition, Block if_true, Block if_false, const std::unordered_set<UOp>& outer) {
  const size_t count = if_true.results.size();
  if (count == 0 || count != if_false.results.size())
    fail("the two sides of a branch give {} and {} tensor(s)", count, if_false.results.size());
  std::vector<DataCheck> checks;
  for (const auto& [own, other] : {std::pair(&if_true, &if_false), std::pair(&if_false, &if_true)}) {
    for (const DataCheck& check : own->checks) {
      checks.push_back(check);
      own->results.push_back(check.finding);
      other->results.push_back(nothing_wrong(condition));
    }
  }
  for (Block* side : {&if_true, &if_false}) side->results = side->sizes.attached(side->results);
  // Each side computes a constant for itself, so that its weights are packed.
  std::unordered_set<UOp> varying;
  for (const UOp node : nodes_outside_callees(concatenated(if_true.results, if_false.results))) {
    if (node.op() == Op::Param || node.op() == Op::Buffer || is_function_call(node) || node.op() == Op::Let ||
        std::ranges::any_of(node.sources(), [&](UOp source) { return varying.contains(source); }))
      varying.insert(node);
  }
  const auto is_inner = [&](UOp node) {
    return !varying.contains(node) || (!node.sources().empty() && !outer.contains(node));
  };
  Outliner outliner({});
  const UOp first = outliner.function(if_true.results, "if_true", is_inner);
  const UOp second = outliner.function(if_false.results, "if_false", is_inner);
  return with_findings_at(count, make_branch(condition, first, second, outliner.arguments()),
                          std::move(checks));
}

UOp function_of(const UOps& parameters, const UOps& results, std::string_view name) {
  return Outliner(parameters).function(results, name, [](UOp /*node*/) { return true; });
}

UOps while_as_scan(UOp loop) {
  const LoopCall call(loop);
  return scan(listed(call.carried), listed(call.sequences), [&](const UOps& carried, const UOps& rows) {
    return branch(carried[0], {step_of(call, carried, rows)}, {idle_step(call, carried)},
                  {call.invariants.begin(), call.invariants.end()})
        .results;
  });
}

UOps written_out(UOp call) {
  if (call.op() == Op::Branch) {
    const BranchCall parts(call.sources());
    return selected(parts.condition, applied(parts.if_true, parts.arguments),
                    applied(parts.if_false, parts.arguments));
  }
  const LoopCall loop(call);
  if (!loop.steps()) fail("it must write out the steps of a `while`, which has no sequence to limit them");
  return unrolled_scan(
      listed(loop.carried), listed(loop.sequences), [&](const UOps& carried, const UOps& rows) {
        const UOps results = step_of(loop, carried, rows);
        return loop.stops_early ? selected(carried[0], results, idle_step(loop, carried)) : results;
      });
}

}  // namespace tenet::ops
