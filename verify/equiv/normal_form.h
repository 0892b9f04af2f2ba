#pragma once

// One element of a tensor as a sum of terms, each of which is constants times *atoms*. An atom is whatever
// the laws of sums and products cannot open: an element of a shared tensor, an `exp`, a maximum. So a
// convolution followed by a batch normalisation has the same atoms as the convolution that an optimiser makes
// of the two, and only the constants differ.
//
// No term is ever dropped or merged, so the form has a real value exactly where the element has.

#include <deque>

#include "verify/equiv/real_numbers.h"
#include "verify/validate/tensors/elements.h"

namespace tenet::equiv {

/// A Range that something runs over, up to a size that may be symbolic.
struct Counter {
  UOp range;
  Size size;
};

/// An element of a Const or Data. Its indices are out of range only where it is not used.
struct Factor {
  UOp constant;
  UOps indices;
  bool divides = false;
  bool operator==(const Factor&) const = default;
};

struct Polynomial;

struct Atom {
  enum class Kind : uint8_t {
    Element,     ///< of `tensor`, which is not looked into
    Constant,    ///< an element of `tensor` that is no real number, or is not read as one
    Position,    ///< an element of an Iota
    Apply,       ///< the elementwise op of `tensor`
    Reduction,   ///< that of `tensor`, over the counters in order
    Reciprocal,  ///< of the operand
    Group,       ///< the operand itself, which was not multiplied out
    Padded,      ///< the operand where the bool `indices[0]` is true, and else 0
    Picked,      ///< the second operand where the first is `indices[0]`, and else 0
  };

  Kind kind;
  UOp tensor;
  UOps indices;
  std::vector<const Polynomial*> operands;
  std::vector<Counter> counters;
  size_t outline = 0;
  UOps ranges;  ///< all that it mentions, ascending
};

/// The sum, over the counters, of the product of the rest.
struct Term {
  double scale = 1;  ///< a power of two, of either sign
  std::vector<Counter> counters;
  std::vector<Factor> factors;
  std::vector<const Atom*> atoms;

  size_t outline() const;
};

struct Polynomial {
  std::vector<Term> terms;
  /// A hash that leaves out indices and constants, so it is the same for every view of a tensor.
  size_t outline = 0;
  UOps ranges;
};

class NormalForms {
 public:
  /// Unless there are `irregularities`, floats are not read as real numbers, and every op is an atom.
  NormalForms(ElementComparer& comparer, Elements& elements, const std::unordered_set<UOp>& cuts,
              Irregularities* irregularities)
      : comparer_(comparer), elements_(elements), cuts_(cuts), irregularities_(irregularities) {}

  /// It recurses as far as the cuts. Throws InputError if the form would be large, or an op has none.
  const Polynomial& of(UOp tensor, const UOps& indices);

 private:
  using Terms = std::vector<Term>;

  bool is_real(UOp tensor) const;
  Terms terms_of(UOp tensor, const UOps& indices);
  Terms of_elementwise(UOp tensor, const UOps& indices);
  Terms of_reduction(UOp tensor, const UOps& indices);
  Terms of_pad(UOp tensor, const UOps& indices);
  Terms of_gather(UOp tensor, const UOps& indices);

  Terms product(const Polynomial& a, const Polynomial& b);
  const Polynomial& reciprocal(const Polynomial& divisor);
  /// Each term, with its atoms put inside a copy of `gate` as the last operand.
  Terms gated(const Polynomial& value, const Atom& gate);

  const Atom* kept(Atom atom);
  const Polynomial& kept(Terms terms);
  Terms only(Atom atom) { return {{.atoms = {kept(std::move(atom))}}}; }

  ElementComparer& comparer_;
  Elements& elements_;
  const std::unordered_set<UOp>& cuts_;
  Irregularities* irregularities_;
  std::deque<Atom> atoms_;
  std::deque<Polynomial> polynomials_;
  std::map<std::pair<UOp, UOps>, const Polynomial*> known_;
};

}  // namespace tenet::equiv
