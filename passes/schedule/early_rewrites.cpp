// The passes from one tensor graph to another. Those that a rule can say are rules; the rest need a whole
// function, the values of a constant or a choice, and a validator checks each use of them.

#include <algorithm>
#include <cstring>

#include "ir/core/build.h"
#include "ir/core/control.h"
#include "ir/core/symbolic.h"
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
  if (has_control_flow(schedule.tensors))
    fail("a program with loops, branches or computed sizes is scheduled in pieces, and not as one graph");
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
  return is_uniform ? broadcast_to_sizes(tensor.graph().constant(data.at(0)), tensor.sizes()) : tensor;
}

/// Leaves no op that reads an empty tensor, so none is computed unless it is a result.
UOp fold_empty(UOp tensor, const PassContext& context) {
  if (tensor.sources().empty()) return tensor;
  UOp empty = tensor;
  if (!is_empty(tensor)) {
    const auto source = std::ranges::find_if(tensor.sources(), is_empty);
    if (source == tensor.sources().end()) return tensor;
    empty = *source;
    if (tensor.op() == Op::Put) return tensor[0];  // rules have no `put`
  }
  const Given given{.numbers = {{"k", std::ranges::find(empty.shape(), 0) - empty.shape().begin()}}};
  const bool reduces = tensor.op() == Op::Reduce && empty != tensor;
  const UOp result = context.by_first_rule(shipped_tables({"empty"}, schedule_rules()),
                                           reduces ? with_kept_axes(tensor) : tensor, given);
  if (!result) fail<InternalError>("no rule removes `{}` on {}", tensor.op(), type_of(empty));
  return reduces ? moved(Op::Reshape, result, {tensor.sizes()}) : result;
}

void simplify(Schedule& schedule, PassContext& context, UOp (PassContext::*rewrite)(UOp)) {
  schedule.tensors = (context.*rewrite)(schedule.tensors);
  for (auto& [tensor, place] : schedule.followed) place.buffer = (context.*rewrite)(place.buffer);
}

void rewrite_named_ops(Schedule& schedule, PassContext& context) {
  simplify(schedule, context, &PassContext::simplify_named_ops);
  context.rewrite_jointly(schedule.tensors, [&](const NodeMap& successors) {
    schedule.tensors = successors.at(schedule.tensors);
    follow(schedule, successors);
  });
  simplify(schedule, context, &PassContext::simplify_named_ops);
  if (!find_all(schedule.tensors, Op::Named).empty())
    simplify(schedule, context, &PassContext::simplify_operators);
}

/// The least divisor of `length` that is at least `wanted`, or else `wanted`, which leaves a rest.
int64_t part_count(int64_t length, int64_t wanted) {
  for (int64_t parts = wanted; parts <= kMostParts; ++parts) {
    if (length % parts == 0) return parts;
  }
  return wanted;
}

/// `kept` is a Reduce that keeps its axes. Gives null if no rule may reorder it.
UOp in_runs(UOp kept, int64_t axis, int64_t length, const PassContext& context) {
  const Given runs{.numbers = {{"k", axis}, {"n", length}}};
  const UOp whole = context.by_first_rule(shipped_tables({"runs"}, schedule_rules()), kept, runs);
  if (!whole) return {};
  const UOp call = whole[0][0];
  return with_kept_axes(whole[0].with_sources(UOps{inline_named(call.arg_as<NamedArg>(), call.sources())}));
}

UOp split_reduce(UOp reduce, const PassContext& context) {
  if (reduce.op() != Op::Reduce || reduce[0].is_symbolic()) return reduce;
  const int64_t tasks = std::clamp(kResultsPerCore * context.target().cores, kFewestParts, kMostParts);
  if (context.target().cores == 1 || element_count(reduce.shape()) >= tasks ||
      element_count(reduced_shape(reduce)) < kLeastSplitTerms)
    return reduce;

  // The outermost axis that is long enough, so that each part is one run of memory.
  const Shape shape = reduce[0].shape();
  const Ints& axes = reduce.arg_as<ReduceArg>().axes;
  const auto axis = std::ranges::find_if(axes, [&](int64_t one) {
    return shape[one] >= tasks &&
           (shape[one] % part_count(shape[one], tasks) == 0 || shape[one] >= 8 * tasks);
  });
  if (axis == axes.end()) return reduce;
  const int64_t length = ceil_div(shape[*axis], part_count(shape[*axis], tasks));
  const int64_t rest = shape[*axis] % length;

  UOp result = with_kept_axes(reduce);
  if (rest == 0) {
    result = in_runs(result, *axis, length, context);
  } else {
    const Given cut{.numbers = {{"k", *axis}, {"size", shape[*axis] - rest}}};
    const UOp two = context.by_first_rule(addresses_of(sharding_rules()), result, cut);
    const UOp runs = two ? in_runs(two[0], *axis, length, context) : UOp();
    result = runs ? two.with_sources(UOps{runs, two[1]}) : UOp();
  }
  return result ? moved(Op::Reshape, result, {reduce.sizes()}) : reduce;
}

}  // namespace

void fold_moved_puts(Schedule& schedule, PassContext& context) {
  replace_tensors("fold_moved_puts", fold_moved_put, schedule, context);
}

void early_rewrites(Schedule& schedule, PassContext& context) {
  inline_functions(schedule);
  rewrite_named_ops(schedule, context);
  inline_named_ops(schedule);
  replace_tensors("fold_uniform_data", fold_uniform_data, schedule, context);
  replace_tensors("fold_empty", [&](UOp tensor) { return fold_empty(tensor, context); }, schedule, context);
  simplify(schedule, context, &PassContext::simplify_tensors);
  replace_tensors(
      "split_reduce", [&](UOp tensor) { return split_reduce(tensor, context); }, schedule, context);
  context.notify(&Observer::tensors_rewritten, schedule.original, schedule.followed);
}

}  // namespace tenet
