// Loops and branches over Tensors.

#include "ir/ops/control.h"

#include <tenet/ops.h>
#include <tenet/transforms.h>

#include "api/library/tensors/promotion.h"
#include "ir/core/control.h"

namespace tenet::api {
namespace {

/// Calls the functions of a loop or a branch on placeholders, and lowers what they give.
class BodyTracer {
 public:
  explicit BodyTracer(Graph& graph) : lowering_(graph, std::bind_front(&BodyTracer::leaf, this)) {}

  UOps lower(const Tensors& tensors) { return lowering_.lower(tensors); }

  /// Tensors that stand for these nodes. Whatever is made from now on belongs to the functions.
  Tensors placeholders(const UOps& nodes) {
    first_inner_ = std::min(first_inner_, LazyNode::next_number());
    Tensors tensors;
    for (const UOp node : nodes)
      parameters_.emplace(Access::node(tensors.emplace_back(placeholder(type_of(node)))), node);
    return tensors;
  }

  /// The results of a function, and the checks that it made.
  ops::Block block_of(const Tensors& results) { return {lower(results), lowering_.take_checks()}; }

  Tensors lift(const ops::Block& block) {
    const MathLimit limit(lowering_.math());
    return lowering_.lift(concatenated(block.results, findings_of(block.checks)), block.checks);
  }

 private:
  UOp leaf(const LazyPointer& node, const LazyNode::Definition& definition) {
    if (const auto found = parameters_.find(node); found != parameters_.end()) return found->second;
    const bool is_inner = node->number() > first_inner_ && !definition.sources.empty();
    return is_inner || (node->is_transparent() && definition.op != Op::Data)
               ? UOp()
               : lowering_.new_param(node->type());
  }

  Lowering lowering_;
  std::unordered_map<LazyPointer, UOp> parameters_;
  uint64_t first_inner_ = UINT64_MAX;
};

Tensors with_firm_types(Tensors tensors) {
  for (Tensor& x : tensors) x = converted(x, x.dtype());
  return tensors;
}

/// A bare number among `next` takes the type of what it replaces.
Tensors in_place_of(const Tensors& carried, Tensors next) {
  if (next.size() < carried.size())
    refuse("the loop carries {} tensor(s), but its step gives {}", carried.size(), next.size());
  for (size_t i = 0; i < carried.size(); ++i) next[i] = adapted(next[i], carried[i].dtype());
  return next;
}

Tensors loop_over(Op op, const Step& step, const Tensors& initial, const Tensors& sequences) {
  return for_caller([&] {
    Graph graph;
    BodyTracer tracer(graph);
    ops::LoopBuilder builder(tracer.lower(with_firm_types(initial)), tracer.lower(sequences));
    const Tensors carried = tracer.placeholders(builder.carried());
    const Tensors rows = tracer.placeholders(builder.rows());
    const Tensors next = in_place_of(carried, in_host([&] { return step(carried, rows); }));
    const std::unordered_set<UOp> only_inputs;
    return tracer.lift(builder.finish(op, tracer.block_of(next), &only_inputs));
  });
}

Tensor as_condition(const Tensor& x) {
  if (x.dtype() != DType::Bool || x.rank() != 0)
    refuse("a condition is one bool, of rank 0, not {}", Access::node(x)->type());
  return x;
}

}  // namespace

Tensors scan(const Step& step, const Tensors& initial, const Tensors& sequences) {
  if (!step) refuse("there is no function to scan with");
  return loop_over(Op::Scan, step, initial, sequences);
}

Tensors while_loop(const Condition& goes_on, const Function& step, const Tensors& initial,
                   std::optional<int64_t> most_steps) {
  if (!goes_on || !step) refuse("a loop needs a condition and a step");
  if (most_steps.value_or(0) < 0) refuse("a loop cannot take {} steps", *most_steps);
  const auto with_condition = [&](Tensors values) {
    values.insert(values.begin(), as_condition(goes_on(values)));
    return values;
  };
  const Step checked_step = [&](const Tensors& carried, const Tensors& /*rows*/) {
    const Tensors values(carried.begin() + 1, carried.end());
    const Tensors next = in_place_of(values, step(values));
    if (next.size() != values.size())
      refuse("the loop carries {} tensor(s), but its step gives {}", values.size(), next.size());
    return with_condition(next);
  };
  const Tensors limit = most_steps ? Tensors{zeros({*most_steps}, DType::Bool)} : Tensors();
  const Tensors results = loop_over(Op::While, checked_step, with_condition(with_firm_types(initial)), limit);
  return {results.begin() + 1, results.end()};
}

Tensors cond(const Tensor& condition, const Function& if_true, const Function& if_false,
             const Tensors& operands) {
  if (!if_true || !if_false) refuse("a branch needs two functions");
  return for_caller([&] {
    Graph graph;
    BodyTracer tracer(graph);
    const UOp chooses = tracer.lower({as_condition(condition)})[0];
    const UOps arguments = tracer.lower(with_firm_types(operands));
    const Tensors on_true = in_host([&] { return if_true(tracer.placeholders(arguments)); });
    const Tensors on_false = in_host([&] { return if_false(tracer.placeholders(arguments)); });
    const ops::Block first = tracer.block_of(on_true);
    return tracer.lift(ops::branch(chooses, first, tracer.block_of(on_false), {}));
  });
}

}  // namespace tenet::api
