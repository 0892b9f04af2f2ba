#pragma once

// The meaning of every type and elementwise op, for the solver. It is written apart from
// ir/eval/arithmetic.cpp, so that the tests which compare the two can find a fault in either.

#include <optional>

#include "ir/core/op.h"
#include "ir/core/scalar.h"
#include "verify/smt/encoding.h"
#include "verify/smt/query.h"

namespace tenet::smt {

/// Over the reals, a float that may be infinite or NaN is extended. Only the Theory and these functions may
/// be given one. The others take plain reals too.
bool is_extended(const z3::expr& x);
z3::expr is_nan(const z3::expr& x);
z3::expr is_not_real(const z3::expr& x);
/// Means nothing where it is not real.
z3::expr real_part(const z3::expr& x);

class Theory {
 public:
  Theory(Query& query, Encoding encoding, bool over_reals)
      : query_(query), context_(query.context()), encoding_(encoding), over_reals_(over_reals) {}

  z3::sort sort(DType type) const;
  z3::expr literal(Scalar value);
  /// Any value of the type, or a function from `arguments` to such values.
  z3::expr unknown(const std::string& name, DType type, std::span<const z3::expr> arguments = {});

  /// Over the reals, where `unknown` gives only real numbers: any of those, an infinity or NaN.
  z3::expr unknown_extended(const std::string& name, DType type, std::span<const z3::expr> arguments = {});

  /// Any value of a float type, made of its sign, exponent and fraction, so that a guard can fix one.
  z3::expr unknown_fields(const std::string& name, DType type);

  /// `type` is that of the last operand. Throws Unsupported.
  z3::expr apply(Op op, DType type, DType result, const Exprs& operands);

  /// The op as the machine does it, even over the reals. There, what rounds is an unknown of this name, which
  /// is placed against zero and against the landmarks of its type.
  z3::expr apply_rounded(Op op, DType type, DType result, const Exprs& operands, const std::string& name,
                         std::span<const Scalar> landmarks);

  /// The op as an unknown function, which is commutative if the op is. Throws Unsupported.
  z3::expr opaque(Op op, DType type, DType result, const Exprs& operands);

  /// Whether two values are the same: all NaNs are, and zeros of different signs are not.
  z3::expr same(DType type, const z3::expr& a, const z3::expr& b);

  /// Over the reals, whether the op has no value at these float operands.
  z3::expr outside_domain(Op op, const Exprs& operands);

  /// Gives nothing if a Scalar cannot hold it. A real is rounded.
  std::optional<Scalar> read(const z3::model& model, DType type, const z3::expr& value) const;

  /// These define what relates the query's exponentials, and its opaque products, to one another. Call them
  /// last.
  void add_exponential_laws();
  void add_product_laws();

 private:
  bool is_mathematical(DType type) const {
    return type == DType::Index || (is_machine_int(type) && encoding_.wrapped_integers);
  }
  z3::expr cast(DType from, DType to, const z3::expr& x);
  z3::expr bool_op(Op op, const z3::expr& a, const z3::expr& b);

  // integers.cpp. A wrapped integer may be any number congruent to its value, until `reduced` is asked.
  z3::expr number(Wide value) const;
  z3::expr power_of_two(int exponent) const;
  z3::expr least(DType type) const;
  z3::expr greatest(DType type) const;
  z3::expr reduced(DType type, const z3::expr& x);
  z3::expr known_reduced(DType type, const z3::expr& x);
  bool is_reduced(DType type, const z3::expr& x) const;
  z3::expr integer_op(Op op, DType type, const z3::expr& a, const z3::expr& b);
  z3::expr integer_shift(Op op, DType type, const z3::expr& x, const z3::expr& count);
  Exprs divided(const z3::expr& a, const z3::expr& b, bool floors);

  // bit_vectors.cpp
  z3::expr bit_vector_op(Op op, DType type, const z3::expr& a, const z3::expr& b);
  z3::expr divided_bits(Op op, bool has_sign, const z3::expr& a, const z3::expr& b);
  z3::expr low_bits(const z3::expr& integer, unsigned width);
  z3::expr bits_of(DType type, const z3::expr& x);
  z3::expr from_bits(DType type, const z3::expr& bits);

  // products.cpp
  z3::expr opaque_product(const z3::expr& a, const z3::expr& b);
  Exprs opaque_division(const z3::expr& a, const z3::expr& b, bool has_sign);

  // floats.cpp
  z3::expr float_op(Op op, DType type, const Exprs& operands);
  z3::expr float_cast(DType from, DType to, const z3::expr& x);
  z3::expr float_to_integer(DType from, DType to, const z3::expr& x);
  z3::expr float_bits(DType type, const z3::expr& x);

  // reals.cpp
  z3::expr real_literal(Scalar value);
  z3::expr real_op(Op op, DType type, const Exprs& operands);
  z3::expr real_cast(DType from, DType to, const z3::expr& x);
  z3::expr exponential(const z3::expr& x);

  // extended.cpp
  z3::expr extended_literal(Scalar value) const;
  z3::expr extended_op(Op op, DType type, DType result, const Exprs& operands);
  static z3::expr same_extended(const z3::expr& a, const z3::expr& b);
  std::optional<Scalar> read_extended(const z3::model& model, DType type, const z3::expr& value) const;

  Query& query_;
  z3::context& context_;
  Encoding encoding_;
  bool over_reals_;

  Exprs exponents_;
  Exprs products_;  ///< each application of `opaque_product`
};

}  // namespace tenet::smt
