#include "verify/equiv/real_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/build.h"
#include "ir/core/places.h"
#include "ir/core/symbolic.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"

namespace tenet::equiv {
namespace {

bool is_special(Scalar value) { return is_float(value.dtype()) && !std::isfinite(value.as_double()); }

bool has_domain(Op op) { return op == Op::Div || op == Op::Sqrt || op == Op::Log || op == Op::Pow; }

/// Of a special value, these give a real number or else nothing: `exp(inf)` overflows, as `exp(1000)` does.
bool ends_specials(Op op) { return has_flag(op, Transcendental) && !has_domain(op); }

bool makes_specials(UOp node) {
  if (!is_float(node.dtype())) return false;
  if (node.is_const()) return is_special(node.value());
  if (node.op() == Op::Data) return has_special_values(node.arg_as<Array>());
  const auto* reduce = std::get_if<ReduceArg>(&node.arg());
  if (reduce == nullptr) return node.op() == Op::Bitcast;
  // The maximum of no elements is -inf.
  const Sizes sizes = node[0].sizes();
  return (reduce->kind == ReduceKind::Maximum || reduce->kind == ReduceKind::Minimum) &&
         std::ranges::any_of(reduce->axes, [&](int64_t axis) { return sizes[axis].least() == 0; });
}

/// Whether the node's only symbolic size is that of its first axis, and each slice of that is made alike.
bool is_alike_in_batch(UOp node) {
  if (const auto* lists = std::get_if<SizeLists>(&node.arg())) {
    const bool has_open_offset =
        node.op() == Op::Pad || (node.op() == Op::Shrink && !all_fixed(lists->front()));
    if (has_open_offset || !node.is_symbolic()) return false;
  }
  if (!node.is_symbolic())
    return node.op() != Op::Var && std::ranges::none_of(node.sources(), &UOp::is_symbolic);
  const Sizes sizes = node.sizes();
  return sizes[0].least() >= 1 && all_fixed(std::span(sizes).subspan(1)) &&
         std::ranges::all_of(node.sources(), [&](UOp source) {
           return source.is_symbolic() ? source.sizes()[0] == sizes[0]
                                       : node.op() == Op::Expand || source.shape().empty();
         });
}

/// Whether a maximum or minimum has a real number among the elements of each result, and no special value
/// that would win, as in a pooling that is padded with infinities. It is so if zeros in place of the real
/// numbers give finite results.
bool discards_specials(UOp reduce, const Irregularities& known) {
  const ReduceKind kind = reduce.arg_as<ReduceArg>().kind;
  if (kind != ReduceKind::Maximum && kind != ReduceKind::Minimum) return false;
  NodeMap zeros;
  bool is_understood = true;
  toposort(reduce, [&](UOp node) {
    const bool is_real = node != reduce && is_float(node.dtype()) && !known.at(node).may_be_special;
    if (is_real) zeros[node] = broadcast_to_sizes(constant_like(node, 0), node.sizes());
    return !is_real && (is_understood &= node == reduce || is_movement(node) || node.op() == Op::Where ||
                                         node.is_const() || node.op() == Op::Data);
  });
  if (!is_understood) return false;
  const UOp pattern = substitute(reduce, zeros);
  if (!std::ranges::all_of(toposort(pattern), is_alike_in_batch)) return false;
  Inputs sizes;
  for (const SizeVar& dim : size_variables(pattern)) sizes.emplace(dim.name, size_entry(dim.least));
  return !has_special_values(evaluate_tensor(pattern, sizes));
}

UOp either_of(UOp a, UOp b) { return !a ? b : !b ? a : a | b; }

UOp is_infinite(UOp x) {
  return binary(Op::Eq, unary(Op::Abs, x), x.graph().constant(Scalar::from_double(x.dtype(), INFINITY)));
}

/// Where an elementwise op has no value although its operands have, or null.
UOp where_outside_domain(UOp node) {
  UOp outside;
  if (has_domain(node.op())) {
    outside = is_infinite(node);
    for (const UOp source : node.sources()) outside = outside & unary(Op::Not, is_infinite(source));
    return outside | binary(Op::Ne, node, node);
  }
  // A NaN shows by itself, until it is compared or converted.
  for (const UOp source : node.sources()) {
    if (is_float(source.dtype()) && !is_float(node.dtype()))
      outside = either_of(outside, binary(Op::Ne, source, source));
  }
  return outside;
}

/// `flags` are those of the sources. Null stands for false.
UOp undefined_flags(UOp node, UOps flags) {
  Graph& graph = node.graph();
  const auto maximum = [&](UOp tensor, const Ints& axes) {
    return axes.empty() ? tensor : graph.make(Op::Reduce, {tensor}, ReduceArg{ReduceKind::Maximum, axes});
  };
  if (node.op() == Op::Where && (flags[1] || flags[2])) {
    std::ranges::replace(std::span(flags).subspan(1), UOp(), graph.boolean(false));
    return either_of(flags[0], where(node[0], flags[1], flags[2]));
  }
  if (is_movement(node)) return flags[0] ? node.with_sources(flags) : UOp();
  if (node.op() == Op::Reduce) return flags[0] ? maximum(flags[0], node.arg_as<ReduceArg>().axes) : UOp();
  if (node.op() == Op::Gather)
    return either_of(flags[0] ? node.with_sources(UOps{flags[0], node[1]}) : UOp(), flags[1]);
  const bool is_elementwise = has_flag(node.op(), Elementwise);
  UOp result = is_elementwise ? where_outside_domain(node) : UOp();
  for (const UOp flag : flags) {
    if (flag) result = either_of(result, is_elementwise ? flag : maximum(flag, all_axes(flag)));
  }
  return result;
}

/// A cast to an integer is an unknown function of a real number. That it saturates has to be written out, or
/// a Relu before a quantisation could not be seen to be needless.
UOp with_saturation_shown(UOp term) {
  return transform(term, [](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Cast || !is_machine_int(node.dtype()) || !is_float(node[0].dtype()) ||
        bit_width(node.dtype()) > fraction_bits(node[0].dtype()))
      return node.with_sources(sources);
    const UOp raised = binary(Op::Max, sources[0], constant_like(node[0], min_value(node.dtype())));
    return cast(binary(Op::Min, raised, constant_like(raised, max_value(node.dtype()))), node.dtype());
  });
}

}  // namespace

bool has_special_values(const Array& array) {
  for (int64_t position = 0; position < array.size() && is_float(array.dtype()); ++position) {
    if (is_special(array.at(position))) return true;
  }
  return false;
}

Irregularity irregularity_of(UOp tensor, Irregularities& known) {
  for (const UOp node : toposort(tensor, [&](UOp reached) { return !known.contains(reached); })) {
    Irregularity own{makes_specials(node), has_domain(node.op())};
    for (const UOp source : node.sources()) {
      const Irregularity below = known.at(source);
      own.may_be_undefined |= below.may_be_undefined || (below.may_be_special && ends_specials(node.op()));
      own.may_be_special |= below.may_be_special && is_float(node.dtype()) && !ends_specials(node.op());
    }
    if (own.may_be_special && node.op() == Op::Reduce) own.may_be_special = !discards_specials(node, known);
    known.emplace(node, own);
  }
  return known.at(tensor);
}

UOp where_undefined(UOp tensor) {
  NodeMap flags_of;
  for (const UOp node : toposort(tensor)) {
    UOps flags;
    for (const UOp source : node.sources()) flags.push_back(flags_of.at(source));
    const UOp own = undefined_flags(node, flags);
    flags_of.emplace(node, own ? broadcast_to_sizes(own, node.sizes()) : own);
  }
  const UOp flags = flags_of.at(tensor);
  return flags ? flags : broadcast_to_sizes(tensor.graph().boolean(false), tensor.sizes());
}

z3::expr refines_over_reals(smt::NodeEncoder& encoder, UOp a, UOp b, const Irregularities& variables) {
  a = with_saturation_shown(a);
  b = with_saturation_shown(b);
  smt::Query& query = encoder.query();
  smt::Theory& theory = encoder.theory();
  std::unordered_map<UOp, z3::expr> undefined;
  for (const UOp node : toposort(std::array{a, b})) {
    const Irregularity own = variables.contains(node) ? variables.at(node) : Irregularity();
    if (own.may_be_special)
      encoder.bind(node, theory.unknown_extended(fmt::format("special{}", undefined.size()), node.dtype()));
    z3::expr lacks =
        own.may_be_undefined ? query.fresh("undefined", query.context().bool_sort()) : query.truth(false);
    smt::Exprs operands;
    for (const UOp source : node.sources()) {
      lacks = smt::either(lacks, undefined.at(source));
      operands.push_back(encoder.encode(source));
    }
    if (node.op() == Op::Where) {
      lacks = undefined.at(node[0]) || z3::ite(operands[0], undefined.at(node[1]), undefined.at(node[2]));
    } else if (!operands.empty() && is_float(node.sources().back().dtype())) {
      lacks = smt::either(lacks, theory.outside_domain(node.op(), operands));
    }
    undefined.emplace(node, lacks);
    encoder.encode(node);
  }
  return undefined.at(a) ||
         (!undefined.at(b) && theory.same(a.dtype(), encoder.encode(a), encoder.encode(b)));
}

}  // namespace tenet::equiv
