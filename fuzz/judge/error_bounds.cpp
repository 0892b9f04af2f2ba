// The analysis is itself a tensor program, which the evaluator runs. So movement, symbolic sizes and
// broadcasts need no code of their own.

#include "fuzz/judge/error_bounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/build.h"
#include "ir/calls.h"
#include "ir/evaluator.h"
#include "ir/places.h"
#include "ir/symbolic.h"
#include "ir/traverse.h"

namespace tenet::fuzz {
namespace {

/// A defined function is within 4 ULP, which is 8 roundings, and so is the f64 value that it is held against.
constexpr double kFunctionRoundings = 16;
constexpr double kForeignRelativeError = 1e-4;
constexpr double kForeignAbsoluteError = 1e-6;

/// Four f64 tensors with a node's shape. A pad's zeros are right in each.
struct Analysis {
  UOp centre;
  UOp radius;
  UOp magnitude;  ///< with every term taken as positive: it bounds each partial result of any regrouping
  UOp fraction;   ///< 0 where the value, and all that arithmetic has made it of, are whole numbers
};

constexpr std::array kParts = {&Analysis::centre, &Analysis::radius, &Analysis::magnitude,
                               &Analysis::fraction};

double rounding_of(DType type) { return std::ldexp(1.0, -fraction_bits(type) - 1); }
int greatest_exponent(DType type) { return (1 << (exponent_bits(type) - 1)) - 1; }
double least_of(DType type) { return Scalar::from_bits(type, 1).as_double(); }

bool is_arithmetic(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Fma; }
bool only_selects(Op op) { return op == Op::Neg || op == Op::Abs || op == Op::Max || op == Op::Min; }

class Analyser {
 public:
  Analyser(UOp sink, Standard standard) : graph_(sink.graph()), standard_(standard) {
    const UOps nodes = toposort(sink.sources());
    if (regroups()) roundings_ += static_cast<double>(std::ranges::count_if(nodes, is_arithmetic, &UOp::op));
    for (const UOp node : nodes) {
      Analysis made = analysed(node);
      for (const auto part : kParts) made.*part = broadcast_to_sizes(made.*part, node.sizes());
      known_.emplace(node, made);
    }
  }

  const Analysis& of(UOp node) const { return known_.at(node); }

 private:
  /// Whether any identity over the reals may be used, and not only another order of a reduction.
  bool regroups() const { return standard_ >= Standard::Fast; }

  UOp real(double value) const { return graph_.constant(Scalar::from_double(DType::F64, value)); }
  static UOp size_of(UOp x) { return unary(Op::Abs, x); }
  static UOp larger(UOp a, UOp b) { return binary(Op::Max, a, b); }
  static UOp is_below(UOp a, UOp b) { return binary(Op::Lt, a, b); }
  UOp is_zero(UOp x) const { return binary(Op::Eq, x, real(0)); }
  UOp only_if(UOp holds, UOp radius) const { return where(holds, radius, real(HUGE_VAL)); }

  /// Of the evaluator's own value.
  Analysis exactly(UOp node) const {
    const UOp value = cast(node, DType::F64);
    return {value, real(0), size_of(value), size_of(value - unary(Op::Trunc, value))};
  }

  /// Nothing is promised near overflow or, if terms may be regrouped, far from 1 in either direction.
  UOp within_range(UOp centre, UOp radius, DType type) const {
    const int reach = regroups() ? std::max(greatest_exponent(type) / 4, 7) : greatest_exponent(type);
    const UOp is_finite = is_below(size_of(centre) + radius, real(std::ldexp(1.0, reach)));
    if (!regroups()) return only_if(is_finite, radius);
    return only_if(is_finite & (is_zero(centre) | is_below(real(std::ldexp(1.0, -reach)), size_of(centre))),
                   radius);
  }

  Analysis analysed(UOp node) {
    if (is_movement(node) || node.op() == Op::Gather || node.op() == Op::Scatter || node.op() == Op::Put)
      return moved(node);
    if (node.op() == Op::Where) return selected(node);
    Analysis result = exactly(node);
    if (node.op() == Op::Reduce) return reduced(node, result);
    if (!node.sources().empty()) return elementwise(node, result);
    if (is_float(node.dtype()) && regroups())
      result.radius = within_range(result.centre, real(0), node.dtype());
    return result;
  }

  Analysis moved(UOp node) const {
    Analysis result;
    for (const auto part : kParts) {
      UOps sources(node.sources().begin(), node.sources().end());
      for (size_t i = 0; i < sources.size(); i += 2) sources[i] = of(sources[i]).*part;
      result.*part = node.with_sources(sources);
    }
    if (is_movement(node)) return result;
    // An update that may land anywhere may spoil any element.
    UOp doubt = of(node[1]).radius;
    if (node.op() != Op::Gather) doubt = reduce(ReduceKind::Sum, doubt, all_axes(doubt));
    result.radius = result.radius + doubt;
    return result;
  }

  Analysis selected(UOp node) const {
    Analysis result;
    for (const auto part : kParts) result.*part = where(node[0], of(node[1]).*part, of(node[2]).*part);
    result.radius = result.radius + of(node[0]).radius;
    return result;
  }

  Analysis elementwise(UOp node, const Analysis& exact) const {
    const Op op = node.op();
    UOp doubt = real(0);
    UOp fraction = exact.fraction;
    for (const UOp source : node.sources()) {
      doubt = doubt + of(source).radius;
      if (is_float(source.dtype())) fraction = fraction + of(source).fraction;
    }
    if (op == Op::Bitcast && regroups() && is_float(node[0].dtype()))
      doubt = only_if(is_below(real(0), of(node[0]).magnitude), doubt);
    Analysis result = exact;
    result.fraction = fraction;
    if (!is_float(node.dtype())) {
      result.radius = only_if(is_zero(doubt) | is_decided(node), real(0));
      return result;
    }

    const Analysis inexact = op == Op::Bitcast || !is_float(node[0].dtype())
                                 ? Analysis{exact.centre, real(HUGE_VAL), exact.magnitude}
                                 : rounded(node);
    UOp is_exact = is_zero(doubt);
    if (regroups() && is_arithmetic(op))
      is_exact =
          is_exact & is_zero(fraction) & is_below(inexact.magnitude, real(1 / rounding_of(node.dtype())));
    if (regroups() && (op == Op::Div || op == Op::Sqrt || has_flag(op, Transcendental)))
      is_exact = graph_.boolean(false);
    const UOp radius =
        only_if(is_below(doubt, real(HUGE_VAL)), within_range(inexact.centre, inexact.radius, node.dtype()));
    result.centre = where(is_exact, exact.centre, inexact.centre);
    result.radius =
        where(is_exact, regroups() ? within_range(exact.centre, real(0), node.dtype()) : real(0), radius);
    result.magnitude = regroups() ? inexact.magnitude : size_of(result.centre);
    return result;
  }

  /// Whether a bool or an integer is the same for every value that its float operands may have.
  UOp is_decided(UOp node) const {
    if (!is_float(node[0].dtype()) || node.op() == Op::Bitcast) return graph_.boolean(false);
    const Analysis& a = of(node[0]);
    if (node.op() != Op::Cast)
      return is_below(a.radius + of(node[1]).radius, size_of(a.centre - of(node[1]).centre));
    if (node.dtype() == DType::Bool) return is_below(a.radius, size_of(a.centre));
    return binary(Op::Eq, unary(Op::Trunc, a.centre - a.radius), unary(Op::Trunc, a.centre + a.radius));
  }

  /// A float op on floats: what its operands' errors become, and its own.
  Analysis rounded(UOp node) const {
    const Op op = node.op();
    const Analysis& a = of(node[0]);
    UOps centres;
    for (const UOp source : node.sources()) centres.push_back(of(source).centre);
    const UOp centre = op == Op::Cast ? a.centre : graph_.make(op, centres);
    const auto [carried, magnitude] = carried_error(node, centre);
    const double rounding = rounding_of(node.dtype());
    const UOp size = (regroups() ? magnitude : size_of(centre)) + carried;
    // Even a choice is not left at 0, which would demand the evaluator's bits of one that may go either way.
    UOp own =
        size * real(only_selects(op) ? 0 : roundings_ * rounding) + real(roundings_ * least_of(node.dtype()));
    if (has_flag(op, Transcendental)) {
      own = own + size * real(kFunctionRoundings * rounding);
      // A regrouped or reduced argument has roundings of its own.
      if (regroups())
        own = own +
              (size + real(op == Op::Exp ? 0 : 1)) * real(roundings_ * rounding) * (a.magnitude + real(1));
      if (standard_ == Standard::Foreign)
        own = own + size * real(kForeignRelativeError) + real(kForeignAbsoluteError);
    }
    return {centre, carried + own, magnitude};
  }

  /// The error that the operands' errors cause, and the result's magnitude.
  std::pair<UOp, UOp> carried_error(UOp node, UOp centre) const {
    const Op op = node.op();
    const Analysis& a = of(node[0]);
    const Analysis& b = of(node[node.sources().size() > 1 ? 1 : 0]);
    const UOp of_product = size_of(a.centre) * b.radius + size_of(b.centre) * a.radius + a.radius * b.radius;
    const UOp low = a.centre - a.radius;
    const UOp high = a.centre + a.radius;
    switch (op) {
      case Op::Neg:
      case Op::Abs:
      case Op::Cast: return {a.radius, a.magnitude};
      case Op::Max:
      case Op::Min: return {larger(a.radius, b.radius), larger(a.magnitude, b.magnitude)};
      case Op::Add:
      case Op::Sub: return {a.radius + b.radius, a.magnitude + b.magnitude};
      case Op::Mul: return {of_product, a.magnitude * b.magnitude};
      case Op::Fma:
        return {of_product + of(node[2]).radius, a.magnitude * b.magnitude + of(node[2]).magnitude};
      case Op::Div: {
        const UOp least = size_of(b.centre) - b.radius;
        return {only_if(is_below(real(0), least), (a.radius + size_of(centre) * b.radius) / least),
                a.magnitude / size_of(b.centre)};
      }
      case Op::Sin:
      case Op::Cos: return {a.radius, size_of(centre)};
      case Op::Pow: {
        // With a positive base it is monotone in each operand, so its extremes are at the corners.
        UOp farthest = real(0);
        for (const UOp base : {low, high}) {
          for (const UOp exponent : {b.centre - b.radius, b.centre + b.radius})
            farthest = larger(farthest, size_of(binary(Op::Pow, base, exponent) - centre));
        }
        return {only_if(is_below(real(0), low) | is_zero(a.radius + b.radius), farthest), size_of(centre)};
      }
      default: return {unary(op, high) - unary(op, low), size_of(centre)};  // the others never decrease
    }
  }

  UOp reduce(ReduceKind kind, UOp x, Ints axes) const {
    return graph_.make(Op::Reduce, {x}, ReduceArg{kind, std::move(axes)});
  }

  Analysis reduced(UOp node, const Analysis& exact) const {
    const auto& [kind, axes] = node.arg_as<ReduceArg>();
    const auto over = [&, along = axes](ReduceKind how, UOp x) { return reduce(how, x, along); };
    const Analysis& term = of(node[0]);
    const UOp doubt = over(ReduceKind::Sum, term.radius);
    Analysis result = exact;
    result.radius = doubt;
    if (!is_float(node.dtype())) return result;

    const DType type = node.dtype();
    const double steps = static_cast<double>(element_count(node[0].shape())) /
                             static_cast<double>(std::max<int64_t>(element_count(node.shape()), 1)) +
                         roundings_;
    const UOp sizes = (regroups() ? term.magnitude : size_of(term.centre)) + term.radius;
    const UOp centre = over(kind, term.centre);
    UOp is_exact = is_zero(doubt);
    UOp radius = over(ReduceKind::Maximum, term.radius) + real(least_of(type));
    result.fraction = over(ReduceKind::Sum, term.fraction);
    if (kind == ReduceKind::Sum) {
      const double rounding = rounding_of(is_half(type) ? DType::F32 : type);
      const UOp total = result.magnitude = over(kind, sizes);
      radius =
          doubt + total * real(2 * (steps * rounding + rounding_of(type))) + real(steps * least_of(type));
      radius = radius + within_range(total, real(0), type);
      // Whole numbers that stay small add up exactly in any order, and a NaN spoils every order.
      const UOp has_nan = over(ReduceKind::Maximum, binary(Op::Ne, term.centre, term.centre));
      is_exact = is_exact & ((is_zero(result.fraction) & is_below(total, real(1 / rounding))) | has_nan);
    } else if (kind == ReduceKind::Product) {
      const UOp most = over(kind, size_of(term.centre) + term.radius);
      const UOp highest = over(kind, larger(sizes, real(1)));
      const UOp lowest =
          over(kind, where(is_zero(term.centre), real(1), binary(Op::Min, size_of(term.centre), real(1))));
      radius = most - size_of(centre) + most * real(std::expm1(2 * steps * rounding_of(type))) +
               real(least_of(type));
      radius = radius + within_range(larger(highest, real(2) / lowest), real(0), type);
      is_exact = is_exact & is_zero(result.fraction) & is_below(highest, real(1 / rounding_of(type)));
    }
    result.centre = where(is_exact, exact.centre, centre);
    result.radius = where(is_exact, regroups() ? within_range(exact.centre, real(0), type) : real(0),
                          only_if(is_below(doubt, real(HUGE_VAL)), within_range(centre, radius, type)));
    return result;
  }

  Graph& graph_;
  Standard standard_;
  /// How many an op is charged: its own, that of its f64 value, and one for each op that it may be moved
  /// past.
  double roundings_ = 2;
  std::unordered_map<UOp, Analysis> known_;
};

}  // namespace

std::vector<ErrorBound> error_bounds(UOp sink, const Inputs& inputs, Standard standard) {
  Graph graph;
  const UOp program = without_annotations(with_calls_inlined(copy_into(graph, sink)));
  const Analyser analyser(program, standard);
  UOps parts;
  Names names;
  for (const UOp result : program.sources()) {
    for (const UOp part : {analyser.of(result).centre, analyser.of(result).radius}) {
      parts.push_back(part);
      names.push_back(fmt::to_string(names.size()));
    }
  }
  const std::vector<Array> values = evaluate(graph.make(Op::Sink, parts, names), inputs);
  std::vector<ErrorBound> bounds;
  for (size_t i = 0; i < values.size(); i += 2) bounds.push_back({values[i], values[i + 1]});
  return bounds;
}

}  // namespace tenet::fuzz
