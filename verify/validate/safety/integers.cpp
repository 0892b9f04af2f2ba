#include "verify/validate/safety/integers.h"

#include <algorithm>
#include <bit>

namespace tenet::safety {
namespace {

constexpr int kWidestShift = 62;
constexpr int kFinestScale = 124;

/// -1 unless the instruction is a constant.
Wide constant_of(UOp node) { return node.is_const() ? node.value().as_int() : -1; }

/// Stands for `x * multiplier // 2^shift`.
struct Scaled {
  Term x;
  Wide multiplier;
  Wide shift;
};

class Lifter {
 public:
  Lifter(Terms& terms, const Values& values) : terms_(terms), values_(values) {}

  /// What the instruction gives before it wraps. Null if index arithmetic does not spell that.
  Term exact(UOp node) {
    const Op op = node.op();
    if (const Term quotient = magic_quotient(node)) return quotient;
    const Wide constant = constant_of(node.sources().back());
    const bool is_shift = constant >= 0 && constant < std::min(bit_width(node.dtype()), kWidestShift);
    switch (op) {
      case Op::Shl: return is_shift ? by_constant(Op::Mul, node[0], Wide{1} << constant) : nullptr;
      case Op::Shr: return is_shift ? by_constant(Op::FloorDiv, node[0], Wide{1} << constant) : nullptr;
      case Op::And: return masked(node[0], node[1]);
      case Op::TruncDiv:
      case Op::TruncMod:
        if (constant <= 0 || index(node[0])->bounds.lo < 0) return nullptr;
        return by_constant(op == Op::TruncDiv ? Op::FloorDiv : Op::FloorMod, node[0], constant);
      case Op::Where: return terms_.where(values_.at(node[0]), index(node[1]), index(node[2]));
      case Op::Neg: return terms_.apply(op, DType::Index, {index(node[0])});
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Max:
      case Op::Min: return terms_.apply(op, index(node[0]), index(node[1]));
      default: return nullptr;
    }
  }

  Term index(UOp node) { return terms_.apply(Op::Cast, DType::Index, {values_.at(node)}); }

 private:
  Term by_constant(Op op, UOp x, Wide constant) { return terms_.apply(op, index(x), terms_.index(constant)); }

  Term masked(UOp x, UOp mask) {
    if (x.is_const()) std::swap(x, mask);
    const Wide modulus = constant_of(mask) + 1;
    const bool keeps_low_bits = modulus > 0 && modulus <= Wide{1} << kWidestShift &&
                                std::has_single_bit(static_cast<uint64_t>(modulus));
    return keeps_low_bits ? by_constant(Op::FloorMod, x, modulus) : nullptr;
  }

  std::optional<Scaled> scaled(UOp node) {
    Wide shift = 0;
    if (node.op() == Op::Shr) {
      shift = constant_of(node[1]);
      if (shift < 0 || shift >= bit_width(node.dtype())) return std::nullopt;
      node = node[0];
      const bool only_renames =
          node.op() == Op::Cast && node[0].dtype() == DType::Index && fits(values_.at(node[0]), node.dtype());
      if (only_renames) node = node[0];
    }
    const bool is_high = node.op() == Op::MulHi;
    if (!is_high && (node.op() != Op::Mul || node.dtype() != DType::Index)) return std::nullopt;
    const size_t factor = node[0].is_const() ? 0 : 1;
    return Scaled{index(node[1 - factor]), constant_of(node[factor]),
                  shift + (is_high ? bit_width(node.dtype()) : 0)};
  }

  /// The multiplier is `(2^shift + excess) / divisor`. If `x * excess` stays below 2^shift, the excess moves
  /// the quotient only where `x` is a negative multiple of the divisor, and then down by one.
  Term magic_quotient(UOp node) {
    const std::optional<Scaled> found = scaled(node);
    if (!found || found->multiplier <= 0 || found->shift == 0 || found->shift > kFinestScale) return nullptr;
    const auto [x, multiplier, shift] = *found;
    const Wide scale = Wide{1} << shift;
    const Wide divisor = (scale + multiplier - 1) / multiplier;
    const Wide excess = divisor * multiplier - scale;
    const Wide reach = std::max(-x->bounds.lo, x->bounds.hi);
    if (!x->bounds.is_finite() || divisor > INT64_MAX || (excess > 0 && reach > (scale - 1) / excess))
      return nullptr;
    const Term lowered =
        terms_.where(terms_.less(x, terms_.index(0)), terms_.index(excess > 0 ? -1 : 0), terms_.index(0));
    return terms_.apply(Op::FloorDiv, terms_.apply(Op::Add, x, lowered), terms_.index(divisor));
  }

  Terms& terms_;
  const Values& values_;
};

}  // namespace

Term integer_value(Terms& terms, UOp instruction, const Values& values) {
  const Op op = instruction.op();
  const DType type = instruction.dtype();
  const auto is_index_sized = [&](UOp operand) {
    return operand.dtype() != DType::U64 || fits(values.at(operand), DType::I64);
  };
  // A multiplier may need all 64 bits, but it is never made an index.
  const bool lifts = is_integer(instruction.sources().back().dtype()) &&
                     (op == Op::MulHi ? is_index_sized(instruction[instruction[0].is_const() ? 1 : 0])
                                      : std::ranges::all_of(instruction.sources(), is_index_sized));
  Lifter lifter(terms, values);
  if (lifts && has_flag(op, Comparison))
    return terms.apply(op, type, {lifter.index(instruction[0]), lifter.index(instruction[1])});
  const Term exact = lifts ? lifter.exact(instruction) : nullptr;
  if (exact != nullptr && fits(exact, type)) return terms.apply(Op::Cast, type, {exact});
  TermList operands;
  for (const UOp source : instruction.sources()) operands.push_back(values.at(source));
  return terms.apply(op, type, std::move(operands));
}

}  // namespace tenet::safety
