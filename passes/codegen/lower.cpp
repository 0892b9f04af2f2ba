#include "passes/codegen/lower.h"

#include "ir/core/build.h"
#include "ir/core/pitch.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/math.h"
#include "passes/codegen/gate_fills.h"
#include "passes/codegen/linearize.h"
#include "passes/codegen/tensor_cores.h"
#include "passes/codegen/threads.h"
#include "passes/codegen/vectors.h"
#include "passes/kernel.h"
#include "passes/link.h"
#include "passes/observer.h"
#include "passes/schedule/nest_edits.h"

namespace tenet {
namespace {

UOp packed_offset(UOp index) {
  Graph& graph = index.graph();
  UOp offset;
  for (const AxisGroup& group : axis_groups(index[0])) {
    const UOp first = index[1 + group.first];
    offset = offset ? offset * size_node(graph, Size(pitch_of(group.size))) + first : first;
    for (size_t axis = group.first + 1; axis < group.end; ++axis)
      offset = offset * index[0].shape()[axis] + index[1 + axis];
  }
  return offset ? offset : graph.index(0);
}

/// Every Index becomes a flat Address, gated by its bounds. Simplifying then drops the gates that hold.
UOp flatten_addresses(UOp kernel, PassContext& context) {
  const auto accesses = [](UOp node) { return node.op() == Op::Load || node.op() == Op::Store; };
  return lower_each(kernel, accesses, [&](UOp access) {
    Graph& graph = access.graph();
    const UOp index = access[0];
    const UOp buffer = index[0];
    const bool is_symbolic = buffer.is_symbolic() && in_space(buffer, Space::Argument);
    const bool is_packed = is_symbolic && context.target().packs_buffers();
    UOps sources(access.sources().begin(), access.sources().end());
    sources[0] =
        graph.make(Op::Address, {buffer, is_packed ? packed_offset(index) : flat_offset(index)}, int64_t{1});
    UOp& gate = sources.back();
    // Beyond the live sizes nothing is wanted, and another row or buffer may lie there.
    if (is_symbolic && access.op() == Op::Store)
      gate = gate & live_gate(graph, index.sources().subspan(1), buffer.sizes());
    for (size_t axis = 0; axis < buffer.shape().size(); ++axis)
      gate = gate & within(index[1 + axis], buffer.shape()[axis]);
    return access.with_sources(sources);
  });
}

/// Rules may free a load of the result from a loop in which only one trip stores. On a GPU, the threads of
/// the other trips would then read what that one overwrites.
UOp gate_result_loads(UOp kernel, PassContext& context) {
  if (!context.target().has_groups() || !reads_result(kernel)) return kernel;
  const auto stores_result = [](UOp node) { return node.op() == Op::Store && is_result(node[0][0]); };
  return lower_each(kernel, stores_result, [](UOp store) {
    const auto gate = [&](UOp node, std::span<const UOp> sources) {
      const bool reads = node.op() == Op::Load && is_result(node[0][0]);
      return reads ? node.with_sources(UOps{sources[0], sources[1] & store[2]}) : node.with_sources(sources);
    };
    return store.with_sources(UOps{store[0], transform(store[1], gate), store[2]});
  });
}

/// A hint's offset is for a buffer that is laid out for its bounds.
UOp drop_unwanted_prefetches(UOp kernel, PassContext& context) {
  if (!context.target().prefetches) return without_prefetches(kernel);
  const auto misses = [](UOp node) {
    return node.op() == Op::Prefetch && !pitched_sizes(node[0][0]).empty();
  };
  return lower_each(kernel, misses, [](UOp hint) { return hint[1]; });
}

/// An End's unrolled loops become copies of its body. The copies' folds keep the same ranges, which is how
/// `linearize` knows to give them one loop.
UOp unroll_stores(UOp kernel, PassContext& /*context*/) {
  const auto selects = [](UOp node) {
    return node.op() == Op::End && has_role(node.bound_ranges(), Role::Unrolled);
  };
  return lower_each(kernel, selects, [](UOp nest) {
    UOps copies;
    for (const NodeMap& trip : unrolled_trips(nest)) copies.push_back(substitute(nest[0], trip));
    return loop(nest.graph().make(Op::Group, copies), without_role(nest.bound_ranges(), Role::Unrolled));
  });
}

UOp inline_transcendentals(UOp kernel, PassContext& /*context*/) {
  return lower_each(kernel, [](UOp node) { return has_flag(node.op(), Transcendental); }, inline_math);
}

UOp simplify(UOp kernel, PassContext& context) { return context.simplify(kernel); }
UOp select_cheap_ops(UOp kernel, PassContext& context) { return context.select_cheap_ops(kernel); }

void check_indices_fit(UOp linear) {
  for (const UOp node : linear.sources()) {
    if (node.dtype() == DType::Index && !node.facts().fits(DType::I64)) {
      fail("the tensors are too large: an index could overflow 64 bits");
    }
  }
}

/// Linking tries each op by itself, and a rule may make another that needs a disabled rule in turn.
void check_lowered(UOp linear, const Target& target) {
  for (const UOp node : linear.sources()) {
    if (has_flag(node.op(), Elementwise) && support_of(node, target) != Support::Native)
      fail("`{}` on {} cannot be compiled while the rule that lowers it is disabled", node.op(),
           node[0].dtype());
  }
}

struct Pass {
  std::string_view name;
  UOp (*run)(UOp kernel, PassContext& context);
};

constexpr std::array kPasses = {
    Pass{"drop_unwanted_prefetches", drop_unwanted_prefetches},
    Pass{"stage_partial_folds",
         [](UOp kernel, PassContext& /*context*/) { return stage_partial_folds(kernel); }},
    Pass{"gate_fills", gate_fills},
    Pass{"pad_rows", [](UOp kernel, PassContext& /*context*/) { return pad_rows(kernel); }},
    Pass{"flatten_addresses", flatten_addresses},
    Pass{"gate_result_loads", gate_result_loads},
    Pass{"simplify", simplify},
    Pass{"unroll_stores", unroll_stores},
    Pass{"simplify", simplify},
    Pass{"vectorize", vectorize},
    Pass{"use_tensor_cores", use_tensor_cores},
    Pass{"inline_transcendentals", inline_transcendentals},
    Pass{"select_cheap_ops", select_cheap_ops},
};

}  // namespace

UOp full_rewrite(UOp kernel, PassContext& context) {
  const UOp original = kernel;
  for (const Pass& pass : kPasses)
    kernel = context.checked(pass.name, pass.run(kernel, context), Stage::Kernel);
  const UOp linear = linearize(kernel);
  check_indices_fit(linear);
  check_lowered(linear, context.target());
  context.notify(&Observer::kernel_lowered, original, linear, context.target());
  return context.checked("linearize", linear, Stage::Linear);
}

}  // namespace tenet
