// The passes from one tensor graph to another. Those that a rule can say are rules; the rest need a whole
// function, the values of a constant or a choice, and a validator checks each use of them.

#include <algorithm>
#include <cstring>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"
#include "ir/named/inlining.h"
#include "passes/observer.h"
#include "passes/schedule/index_maps.h"
#include "passes/schedule/passes.h"
#include "rules/engine/directed.h"
#include "rules/engine/shipped.h"

namespace tenet {
namespace {

/// Functions that each call the last one twice would otherwise fill memory.
constexpr size_t kMostExpandedNodes = 2'000'000;

/// A shorter reduction does not repay a second kernel.
constexpr int64_t kLeastSplitTerms = 32'768;
/// With this many results each, the cores have enough to share.
constexpr int64_t kResultsPerCore = 16;
constexpr int64_t kFewestParts = 8;
constexpr int64_t kMostParts = 256;

bool is_empty(UOp tensor) { return element_count(tensor.shape()) == 0; }

UOp filled(UOp tensor, Scalar value) {
  return broadcast_to_sizes(tensor.graph().constant(value), tensor.sizes());
}

UOp fold_moved_put(UOp put) {
  if (put.op() != Op::Put || put[0].is_symbolic()) return put;
  const auto keeps_all = [](Op op) { return op == Op::Reshape || op == Op::Permute || op == Op::Flip; };
  UOps views;
  UOp base = put[0];
  for (; keeps_all(base.op()); base = base[0]) views.push_back(base);
  const UOp counter = counter_behind(put);
  const bool may_overwrite = is_state(base) || base.op() == Op::Put || base.op() == Op::Scatter;
  if (views.empty() || !counter || !may_overwrite) return put;

  const auto viewed = [&](UOp tensor) {
    std::for_each(views.rbegin(), views.rend(), [&](UOp view) { tensor = view.with_sources({&tensor, 1}); });
    return tensor;
  };
  Graph& graph = put.graph();
  const UOp origins = reshape(viewed(positions_in(graph, base.sizes())), counter.shape());
  return viewed(graph.make(Op::Put, {base, substitute(put[1], {{counter, origins}}), put[2]}));
}

/// Puts what a node stands for in its place. That is trusted, so no observer hears of it.
void resolve_each(Schedule& schedule, const std::function<UOp(UOp)>& resolved) {
  NodeMap successors;
  schedule.tensors = transform(schedule.tensors, [&](UOp node, std::span<const UOp> sources) {
    const UOp result = has_flag(node.op(), Annotation) ? sources[0] : resolved(node.with_sources(sources));
    if (!schedule.followed.empty()) successors[node] = result;
    return result;
  });
  follow(schedule, successors);
}

void inline_functions(Schedule& schedule) {
  const Graph& graph = schedule.tensors.graph();
  const size_t most_nodes = graph.size() + kMostExpandedNodes;
  resolve_each(schedule, [&](UOp call) {
    if (call.op() != Op::Call) return call;
    // Sources come first, so the function has no calls left.
    const UOp body = transform(call[0][call.arg_as<int64_t>()], [&](UOp inner, std::span<const UOp> parts) {
      return inner.op() == Op::Buffer ? call[1 + inner.arg_as<BufferArg>().id] : inner.with_sources(parts);
    });
    if (graph.size() > most_nodes) fail("the functions expand to more than {} ops", kMostExpandedNodes);
    return body;
  });
}

void inline_named_ops(Schedule& schedule) {
  resolve_each(schedule, [](UOp call) {
    if (call.op() != Op::Named) return call;
    // The body also reads what a source broadcasts.
    const auto is_within = [&](UOp node) {
      return std::ranges::none_of(call.sources(), [&](UOp source) {
        return node == source || (source.op() == Op::Expand && node == source[0]);
      });
    };
    const auto without_detach = [](UOp node, std::span<const UOp> sources) {
      return node.op() == Op::Detach ? sources[0] : node.with_sources(sources);
    };
    return transform(inline_named(call.arg_as<NamedArg>(), call.sources()), without_detach, is_within);
  });
}

/// A constant tensor that holds one value becomes a broadcast of it, which rules can match.
UOp fold_uniform_data(UOp tensor) {
  if (tensor.op() != Op::Data || is_empty(tensor)) return tensor;
  const auto& data = tensor.arg_as<Array>();
  const size_t step = byte_size(data.dtype());
  const bool is_uniform = std::memcmp(data.data(), data.data() + step, data.byte_count() - step) == 0;
  return is_uniform ? filled(tensor, data.at(0)) : tensor;
}

/// Leaves no op that reads an empty tensor, so none is computed unless it is a result.
UOp fold_empty(UOp tensor, const PassContext& context) {
  if (tensor.sources().empty()) return tensor;
  UOp empty = tensor;
  if (!is_empty(tensor)) {
    const auto source = std::ranges::find_if(tensor.sources(), is_empty);
    if (source == tensor.sources().end()) return tensor;
    empty = *source;
    // Rules have no `put`, and the prover knows the value of an empty reduction only for a sum of integers.
    if (tensor.op() == Op::Put) return tensor[0];
    if (tensor.op() == Op::Reduce)
      return filled(tensor, identity(tensor.arg_as<ReduceArg>().kind, tensor.dtype()));
  }
  const Given given{.numbers = {{"k", std::ranges::find(empty.shape(), 0) - empty.shape().begin()}}};
  for (const Rule& rule : schedule_rules()) {
    const UOp result = apply_directed(rule, tensor, given);
    if (!result) continue;
    context.notify(&Observer::rule_applied, rule);
    return result;
  }
  fail<InternalError>("no rule removes `{}` on {}", tensor.op(), type_of(empty));
}

void simplify(Schedule& schedule, PassContext& context, UOp (PassContext::*rewrite)(UOp)) {
  schedule.tensors = (context.*rewrite)(schedule.tensors);
  for (auto& [tensor, place] : schedule.followed) place.buffer = (context.*rewrite)(place.buffer);
}

/// The least divisor of `length` that is at least `wanted`, or else `wanted`, which needs a pad.
int64_t part_count(int64_t length, int64_t wanted) {
  for (int64_t parts = wanted; parts <= kMostParts; ++parts) {
    if (length % parts == 0) return parts;
  }
  return wanted;
}

/// `tensor`, lengthened along an axis with a value that the reduction ignores.
UOp padded_for(ReduceKind kind, UOp tensor, size_t axis, int64_t length) {
  if (tensor.shape()[axis] == length) return tensor;
  Graph& graph = tensor.graph();
  PadArg widths{Ints(tensor.shape().size()), Ints(tensor.shape().size())};
  widths.after[axis] = length - tensor.shape()[axis];
  const UOp inside = graph.make(Op::Pad, {filled(tensor, Scalar::from_bool(true))}, widths);
  return where(inside, graph.make(Op::Pad, {tensor}, widths),
               graph.constant(neutral_element(combiner(kind), tensor.dtype()).value()));
}

UOp split_reduce(UOp reduce, const PassContext& context) {
  if (reduce.op() != Op::Reduce || reduce[0].is_symbolic()) return reduce;
  const auto& [kind, axes] = reduce.arg_as<ReduceArg>();
  const int64_t tasks = std::clamp(kResultsPerCore * context.target().cores, kFewestParts, kMostParts);
  const bool any_order = is_associative(combiner(kind), reduce.dtype()) ||
                         (context.licences().has(Licence::Reorder) && !is_half(reduce.dtype()));
  if (context.target().cores == 1 || !any_order || element_count(reduce.shape()) >= tasks ||
      element_count(reduced_shape(reduce)) < kLeastSplitTerms)
    return reduce;

  // The outermost axis that is long enough, so that each part is one run of memory.
  Shape shape = reduce[0].shape();
  const auto chosen = std::ranges::find_if(axes, [&](int64_t axis) {
    return shape[axis] >= tasks &&
           (shape[axis] % part_count(shape[axis], tasks) == 0 || shape[axis] >= 8 * tasks);
  });
  if (chosen == axes.end()) return reduce;
  const int64_t axis = *chosen;
  const int64_t parts = part_count(shape[axis], tasks);
  shape[axis] = ceil_div(shape[axis], parts);
  const UOp whole = padded_for(kind, reduce[0], axis, parts * shape[axis]);
  shape.insert(shape.begin() + axis, parts);

  Ints within_part = axes;
  for (int64_t& other : within_part) other += other >= axis ? 1 : 0;
  Graph& graph = reduce.graph();
  const UOp partial = graph.make(Op::Reduce, {reshape(whole, shape)}, ReduceArg{kind, within_part});
  return graph.make(Op::Reduce, {partial}, ReduceArg{kind, {axis - (chosen - axes.begin())}});
}

}  // namespace

void fold_moved_puts(Schedule& schedule, PassContext& context) {
  replace_tensors("fold_moved_puts", fold_moved_put, schedule, context);
}

void early_rewrites(Schedule& schedule, PassContext& context) {
  inline_functions(schedule);
  simplify(schedule, context, &PassContext::simplify_named_ops);
  inline_named_ops(schedule);
  replace_tensors("fold_uniform_data", fold_uniform_data, schedule, context);
  replace_tensors("fold_empty", [&](UOp tensor) { return fold_empty(tensor, context); }, schedule, context);
  simplify(schedule, context, &PassContext::simplify_tensors);
  replace_tensors(
      "split_reduce", [&](UOp tensor) { return split_reduce(tensor, context); }, schedule, context);
  context.notify(&Observer::tensors_rewritten, schedule.original, schedule.followed);
}

}  // namespace tenet
