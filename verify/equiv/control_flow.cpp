#include "verify/equiv/control_flow.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/ops/control.h"
#include "ir/program/specialize.h"

namespace tenet::equiv {
namespace {

/// Tensors of one program or function that must equal the other's, position by position.
class Roots {
 public:
  explicit Roots(UOps nodes) : nodes_(std::move(nodes)) {}

  const UOps& nodes() const { return nodes_; }
  void add(std::span<const UOp> more) { nodes_ = concatenated(nodes_, more); }

  /// A Measure, loop or branch that needs no other; or null.
  UOp next() const {
    const UOps all = nodes_outside_callees(concatenated(ComputedSizes(nodes_).needed_by(nodes_), nodes_));
    const auto found = std::ranges::find_if(
        all, [](UOp node) { return node.op() == Op::Measure || is_function_call(node); });
    return found == all.end() ? UOp() : *found;
  }

  /// The positions of the results that a run of `call` computes.
  std::set<size_t> computed_results(UOp call) const {
    const UOps all = nodes_outside_callees(nodes_);
    std::set<size_t> positions;
    for (const UOp result : all_results(call)) {
      if (is_loop_call(call) || std::ranges::count(all, result) != 0)
        positions.insert(result_position(result));
    }
    return positions;
  }

  /// The size that `measure` defines becomes `dim`.
  void free_size(UOp measure, const SizeVar& dim) {
    add(measure.sources());
    const UOp stripped = transform(as_sink(), [&](UOp node, std::span<const UOp> sources) {
      if (node.op() != Op::Let) return node.with_sources(sources);
      UOps kept;
      for (size_t i = 0; i < sources.size(); ++i) {
        if (node[i] != measure) kept.push_back(sources[i]);
      }
      return kept.size() == 1 ? kept[0] : node.with_sources(kept);
    });
    take(replace_sizes(stripped.graph(), stripped, [&](const SizeVar& x) {
      return x == measured_variable(measure) ? std::optional(Size(dim)) : std::nullopt;
    }));
  }

  /// The results of `call` become `inputs`.
  void free_results(UOp call, const UOps& inputs) {
    NodeMap replacements;
    for (const UOp result : all_results(call)) replacements.emplace(result, inputs[replacements.size()]);
    take(substitute(as_sink(), replacements));
    add(is_loop_call(call) ? concatenated(LoopCall(call).carried, LoopCall(call).sequences)
                           : UOps{BranchCall(call.sources()).condition});
  }

 private:
  UOp as_sink() const { return nodes_[0].graph().make(Op::Sink, nodes_, Names(nodes_.size())); }
  void take(UOp sink) { nodes_.assign(sink.sources().begin(), sink.sources().end()); }

  UOps nodes_;
};

/// What a loop's step is given anew each time.
std::vector<TensorType> varying_types(UOp call) {
  if (!is_loop_call(call)) return {};
  std::vector<TensorType> types = argument_types(call);
  types.resize(types.size() - LoopCall(call).invariants.size());
  return types;
}

bool are_alike(UOp a, UOp b) {
  if (!a || !b || a.op() != b.op()) return false;
  if (a.op() == Op::Measure) {
    const SizeVar x = measured_variable(a);
    const SizeVar y = measured_variable(b);
    return x.least == y.least && x.greatest == y.greatest;
  }
  const auto type_at = [](UOp node) { return type_of(node); };
  return key_of_call(a).second == key_of_call(b).second && varying_types(a) == varying_types(b) &&
         std::ranges::equal(all_results(a), all_results(b), {}, type_at, type_at);
}

using Sides = std::array<Roots, 2>;

bool pair_up(Sides& sides);

/// Each function is paired by itself, so that a loop within it meets only one that runs when it does.
bool pair_calls(const std::array<UOp, 2>& calls, Sides& sides) {
  Graph& graph = calls[0].graph();
  const std::set<size_t> computed = sides[0].computed_results(calls[0]);
  if (computed != sides[1].computed_results(calls[1])) return false;
  UOps results;
  UOps parameters;
  for (const UOp result : all_results(calls[0])) results.push_back(ops::stand_in(graph, type_of(result)));
  for (const TensorType& type : varying_types(calls[0])) parameters.push_back(ops::stand_in(graph, type));
  for (const size_t side : {0, 1}) sides[side].free_results(calls[side], results);
  for (size_t function = 0; function < callees_of(calls[0]).size(); ++function) {
    const auto body_of = [&](UOp call) {
      const UOps all =
          applied(call[function],
                  concatenated(parameters, is_loop_call(call) ? LoopCall(call).invariants
                                                              : BranchCall(call.sources()).arguments));
      UOps wanted;
      for (const size_t position : computed) wanted.push_back(all[position]);
      return Roots(wanted);
    };
    Sides bodies{body_of(calls[0]), body_of(calls[1])};
    if (!pair_up(bodies)) return false;
    for (const size_t side : {0, 1}) sides[side].add(bodies[side].nodes());
  }
  return true;
}

bool pair_up(Sides& sides) {
  while (true) {
    const std::array pair{sides[0].next(), sides[1].next()};
    if (!pair[0] && !pair[1]) return true;
    if (!are_alike(pair[0], pair[1])) return false;
    if (pair[0].op() != Op::Measure) {
      if (!pair_calls(pair, sides)) return false;
      continue;
    }
    SizeVar dim = measured_variable(pair[0]);
    dim.name = ops::stand_in(pair[0].graph(), {DType::I64}).arg_as<ParamArg>().name;
    for (const size_t side : {0, 1}) sides[side].free_size(pair[side], dim);
  }
}

bool needs_an_unlimited_loop(std::span<const UOp> tensors) {
  return std::ranges::any_of(nodes_outside_callees(tensors), may_never_end);
}

UOps roots_of(UOp sink, std::span<const DataCheck> checks) {
  return concatenated(sink.sources(), findings_of(checks));
}

}  // namespace

UOp with_control_written_out(UOp sink) {
  const bool has_unlimited_loop = needs_an_unlimited_loop(sink.sources());
  return with_functions_inlined(sink, [&](UOp call) {
    const bool is_finite =
        !is_loop_call(call) || (LoopCall(call).steps() && LoopCall(call).steps().value().is_fixed());
    return is_finite && !(has_unlimited_loop && needs_an_unlimited_loop({&call, 1}));
  });
}

bool may_hide_a_loop(UOp sink) {
  if (!needs_an_unlimited_loop(sink.sources())) return false;
  return std::ranges::any_of(find_all(sink, Op::Call), [](UOp call) {
    const UOps inner = nodes_outside_callees(call[0].sources().subspan(result_position(call), 1));
    return std::cmp_less(std::ranges::count(inner, Op::Buffer, &UOp::op), argument_types(call).size());
  });
}

UOp with_computed_sizes_renamed(UOp sink, std::string_view suffix) {
  std::set<SizeVar> computed;
  for (const UOp measure : find_all(sink, Op::Measure)) computed.insert(measured_variable(measure));
  if (computed.empty()) return sink;
  return replace_sizes(sink.graph(), sink, [&](const SizeVar& x) {
    return computed.contains(x)
               ? std::optional(Size(SizeVar{x.name + std::string(suffix), x.least, x.greatest}))
               : std::nullopt;
  });
}

bool has_control_flow(const Claim& claim) {
  return std::ranges::any_of(
      concatenated(roots_of(claim.first, claim.premises), roots_of(claim.second, claim.checks)),
      [](UOp root) { return tenet::has_control_flow(root); });
}

// The first program's values satisfy the second's definitions, which have one solution.
std::optional<Claim> without_control_flow(const Claim& claim) {
  Sides sides{Roots(roots_of(claim.first, claim.premises)), Roots(roots_of(claim.second, claim.checks))};
  if (!pair_up(sides)) return std::nullopt;
  Claim plain = claim;
  const auto rebuild = [&](UOp& sink, std::vector<DataCheck>& checks, std::span<const UOp> roots) {
    const size_t count = sink.sources().size();
    for (size_t i = 0; i < checks.size(); ++i) checks[i].finding = roots[count + i];
    sink = with_extra_results(sink.with_sources(roots.first(count)), roots.subspan(count + checks.size()));
  };
  rebuild(plain.first, plain.premises, sides[0].nodes());
  rebuild(plain.second, plain.checks, sides[1].nodes());
  return plain;
}

}  // namespace tenet::equiv
