#include "verify/smt/one_bit.h"

#include <bit>
#include <optional>

namespace tenet::smt {
namespace {

/// It holds the sum of two positions within the widest term, which is a doubled u128.
constexpr unsigned kPositionBits = 10;
/// Each shift of a shift doubles the number of positions.
constexpr int kMaxReads = 500;

class BitReader {
 public:
  explicit BitReader(Query& query) : query_(query) {}

  /// Means nothing unless the position is within the term.
  z3::expr bit(const z3::expr& term, const z3::expr& position) {
    return query_.remember("bit", {term, position}, [&] { return Exprs{new_bit(term, position)}; })[0];
  }

  z3::expr place(unsigned position) const { return query_.context().bv_val(position, kPositionBits); }

 private:
  static unsigned size_of(const z3::expr& term) { return term.get_sort().bv_size(); }

  /// The count of a shift, or the width if that is less.
  z3::expr count_of(const z3::expr& shift) const {
    const unsigned width = size_of(shift);
    const z3::expr count = z3::zext(shift.arg(1), kPositionBits).simplify();
    const z3::expr is_small = z3::ult(count, query_.context().bv_val(width, size_of(count)));
    return z3::ite(is_small, count.extract(kPositionBits - 1, 0), place(width));
  }

  z3::expr new_bit(const z3::expr& term, const z3::expr& at) {
    if (++reads_ > kMaxReads) throw Unsupported("");
    const auto operand = [&](unsigned number) { return bit(term.arg(number), at); };
    const auto is_within = [&](const z3::expr& position) {
      return z3::ult(position, place(size_of(term.arg(0))));
    };
    const auto at_most_top = [&](const z3::expr& position) {
      return z3::ite(is_within(position), position, place(size_of(term.arg(0)) - 1));
    };
    const bool is_binary = term.num_args() == 2;
    switch (term.decl().decl_kind()) {
      case Z3_OP_BNUM: {
        const z3::expr wide = z3::zext(term, kPositionBits);
        return z3::lshr(wide, z3::zext(at, size_of(term))).extract(0, 0) == 1;
      }
      case Z3_OP_BNOT: return !operand(0);
      case Z3_OP_BAND: return is_binary ? operand(0) && operand(1) : unknown_bit(term, at);
      case Z3_OP_BOR:
        if (!is_binary) return unknown_bit(term, at);
        if (const std::optional<z3::expr> rotated = rotated_bit(term.arg(0), term.arg(1), at))
          return *rotated;
        if (const std::optional<z3::expr> rotated = rotated_bit(term.arg(1), term.arg(0), at))
          return *rotated;
        return operand(0) || operand(1);
      case Z3_OP_BXOR: return is_binary ? operand(0) != operand(1) : unknown_bit(term, at);
      case Z3_OP_ITE: return z3::ite(term.arg(0), operand(1), operand(2));
      case Z3_OP_BSHL: return z3::uge(at, count_of(term)) && bit(term.arg(0), at - count_of(term));
      case Z3_OP_BLSHR: return is_within(at + count_of(term)) && bit(term.arg(0), at + count_of(term));
      case Z3_OP_BASHR: return bit(term.arg(0), at_most_top(at + count_of(term)));
      case Z3_OP_ZERO_EXT: return is_within(at) && operand(0);
      case Z3_OP_SIGN_EXT: return bit(term.arg(0), at_most_top(at));
      case Z3_OP_EXTRACT: return bit(term.arg(0), at + place(term.lo()));
      default: return unknown_bit(term, at);
    }
  }

  /// Of `x << k | x >> width - k`, if that is what the two are. Its position wraps, as a narrower number
  /// does.
  std::optional<z3::expr> rotated_bit(const z3::expr& left, const z3::expr& right, const z3::expr& at) {
    const unsigned width = size_of(left);
    if (width < 4 || !std::has_single_bit(width) || left.decl().decl_kind() != Z3_OP_BSHL ||
        right.decl().decl_kind() != Z3_OP_BLSHR || !z3::eq(left.arg(0), right.arg(0)) ||
        !(left.arg(1) + right.arg(1) == static_cast<int>(width)).simplify().is_true())
      return std::nullopt;
    const unsigned bits = std::countr_zero(width);
    const z3::expr position = at.extract(bits - 1, 0) - left.arg(1).extract(bits - 1, 0);
    return z3::ule(left.arg(1), static_cast<int>(width)) &&
           bit(left.arg(0), z3::zext(position, kPositionBits - bits).simplify());
  }

  /// A function would keep the query from the SAT solver, so the reads of a term are related in pairs.
  z3::expr unknown_bit(const z3::expr& term, const z3::expr& at) {
    const z3::expr value = query_.fresh("bit", query_.context().bool_sort());
    for (const Read& other : unknowns_) {
      if (z3::eq(other.term, term)) query_.define(z3::implies(at == other.position, value == other.value));
    }
    unknowns_.push_back({term, at, value});
    return value;
  }

  struct Read {
    z3::expr term;
    z3::expr position;
    z3::expr value;
  };

  std::vector<Read> unknowns_;
  Query& query_;
  int reads_ = 0;
};

}  // namespace

z3::expr agree_at_any_bit(Query& query, const z3::expr& a, const z3::expr& b) {
  BitReader reader(query);
  const z3::expr position = query.fresh("bit", query.context().bv_sort(kPositionBits));
  return z3::implies(z3::ult(position, reader.place(a.get_sort().bv_size())),
                     reader.bit(a, position) == reader.bit(b, position));
}

}  // namespace tenet::smt
