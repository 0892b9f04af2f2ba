#pragma once

// The terms in which values are compared. They are hash-consed and kept in a normal form, so that most equal
// values are one term and never reach the solver. Nothing here uses the compiler's rules or Facts.

#include <deque>
#include <map>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "ir/core/node.h"

namespace tenet::values {

/// A claim is too large, or has a form that is not handled. The message says which.
class GaveUp : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Inclusive bounds on an integer. Either both are finite or neither is.
struct Bounds {
  static constexpr Wide kInfinite = Wide{1} << 100;
  Wide lo = -kInfinite;
  Wide hi = kInfinite;

  bool is_finite() const { return lo > -kInfinite && hi < kInfinite; }
  bool lies_in(const Bounds& outer) const { return is_finite() && outer.lo <= lo && hi <= outer.hi; }
};

enum class Kind : uint8_t {
  Constant,
  Symbol,   ///< any index within its bounds
  Linear,   ///< a weighted sum of indices, plus the last weight
  Apply,    ///< an elementwise op. An index product may have more than two factors.
  Memory,   ///< the unknown contents of `node`, or of its unwritten elements
  Read,     ///< a Memory or the Closure of an effect, then indices. There is no check of bounds.
  Closure,  ///< `node` as read in `frame`, with the operands as the values of its free ranges
};

struct TermNode;
using Term = const TermNode*;
using TermList = std::vector<Term>;
using TermMap = std::unordered_map<Term, Term>;

struct TermNode {
  Kind kind;
  DType dtype;
  Op op = Op::Const;
  TermList operands;
  Ints weights;
  Scalar value;
  UOp node;
  int frame = 0;

  // The rest is not part of a term's identity.
  size_t id = 0;  ///< operands have lower ones
  Bounds bounds;
  bool has_closure = false;

  bool is(Op wanted) const { return kind == Kind::Apply && op == wanted; }
  bool is_constant() const { return kind == Kind::Constant; }
  bool is_true() const { return is_constant() && value == Scalar::from_bool(true); }
  bool is_false() const { return is_constant() && value == Scalar::from_bool(false); }
};

/// Whether its bounds show that an integer keeps its value in this type.
inline bool fits(Term term, DType type) {
  return type == DType::Index || term->bounds.lies_in({min_value(type), max_value(type)});
}

/// How many values it may take.
inline Wide width(Term symbol) { return symbol->bounds.hi - symbol->bounds.lo + 1; }

/// The terms that the roots reach, operands first. Those that fail `enter` are left out.
TermList subterms(const TermList& roots, const std::function<bool(Term)>& enter = nullptr);
TermList symbols_in(const TermList& roots);

/// Makes terms and owns them. Methods throw GaveUp or IndexOverflow.
class Terms {
 public:
  Term constant(Scalar value);
  Term index(Wide value) { return constant(Scalar::from_int(DType::Index, value)); }
  Term truth(bool value) { return constant(Scalar::from_bool(value)); }
  /// A new one at each call. `least` must not exceed `greatest`.
  Term symbol(int64_t least, int64_t greatest);
  Term memory(UOp buffer);
  Term read(DType type, Term memory, const TermList& indices);
  Term closure(UOp node, int frame, TermList range_values);

  Term apply(Op op, DType result, TermList operands);
  /// For an op whose result has its operands' type.
  Term apply(Op op, Term a, Term b) { return apply(op, a->dtype, {a, b}); }
  Term where(Term condition, Term a, Term b);
  Term both(Term a, Term b) { return apply(Op::And, a, b); }
  Term either(Term a, Term b) { return apply(Op::Or, a, b); }
  Term negated(Term a) { return apply(Op::Not, DType::Bool, {a}); }
  Term less(Term a, Term b) { return apply(Op::Lt, DType::Bool, {a, b}); }
  Term equal(Term a, Term b) { return apply(Op::Eq, DType::Bool, {a, b}); }
  /// `high * radix + digit`: one step of a row-major position.
  Term with_digit(Term high, int64_t radix, Term digit) {
    return apply(Op::Add, apply(Op::Mul, high, index(radix)), digit);
  }
  Term within(Term x, int64_t size) { return both(less(index(-1), x), less(x, index(size))); }

  /// Puts `replace(t)` in place of each outermost subterm for which that is not null.
  Term rewrite(Term root, const std::function<Term(Term)>& replace);
  /// A term may have been simplified by its symbols' bounds, so the result means something only where each
  /// value lies within those of its symbol.
  Term substitute(Term root, const TermMap& values);

 private:
  struct ByAge {
    bool operator()(Term a, Term b) const { return a->id < b->id; }
  };
  struct Sum {
    std::map<Term, Wide, ByAge> weights;  ///< none is 0, and no key is a Constant or Linear
    Wide constant = 0;
    void add(Term term, Wide scale);
  };
  struct Hash {
    size_t operator()(Term term) const;
  };
  struct Equal {
    bool operator()(Term a, Term b) const;
  };

  // terms.cpp
  Term intern(TermNode node);
  Term plain(Op op, DType result, TermList operands);
  Term with_operands(Term term, TermList operands);
  /// These give null if they know no simpler form.
  Term simple_cast(DType to, Term x);
  Term simple_logic(Op op, const TermList& operands);
  Term simple_arithmetic(Op op, const TermList& operands);

  // index_terms.cpp
  Term simple_index_op(Op op, const TermList& operands);
  Term term_of(const Sum& sum);
  Term product(Term a, Term b);
  Term quotient(Term dividend, Wide divisor);
  Term coarser_quotient(const Sum& dividend, Wide divisor);
  Term not_negative(Sum sum);
  static Bounds bounds_of(Sum sum);
  static Bounds bounds_of(const TermNode& node);

  std::deque<TermNode> nodes_;
  std::unordered_set<Term, Hash, Equal> interned_;
};

}  // namespace tenet::values
