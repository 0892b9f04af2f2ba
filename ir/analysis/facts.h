#pragma once

#include <optional>
#include <span>

#include "ir/core/op.h"
#include "ir/core/scalar.h"

namespace tenet {

/// What is known of every value that a node can take, in every element and wherever the node is used.
/// The functions here take for granted, and keep, that the bounds lie within those of `of_type`, that `lo` is
/// never +kUnbounded nor `hi` -kUnbounded, and that 0 <= remainder < modulus <= kMaxModulus.
struct Facts {
  /// A bound of this magnitude is no bound. Only `index` values and floats have one.
  static constexpr Wide kUnbounded = Wide{1} << 100;
  static constexpr int64_t kMaxModulus = int64_t{1} << 62;

  /// For bools and integers: lo <= value <= hi.
  Wide lo = -kUnbounded;
  Wide hi = kUnbounded;
  /// For bools and integers: value % modulus == remainder, where `%` rounds down.
  int64_t modulus = 1;
  int64_t remainder = 0;
  bool maybe_nan = false;
  DType dtype = DType::Void;

  /// All that the type alone says.
  static Facts of_type(DType type);
  static Facts of_value(Scalar value);
  /// An integer or bool between the bounds, which are narrowed to the type's.
  static Facts between(DType type, Wide lo, Wide hi);

  bool contains(Scalar value) const;
  /// Whether every value fits in this machine integer type.
  bool fits(DType type) const { return lo >= min_value(type) && hi <= max_value(type); }
  bool is_point() const { return lo == hi; }
  bool is_true() const { return lo == 1; }   ///< of a bool
  bool is_false() const { return hi == 0; }  ///< of a bool
};

/// The transfer function of an elementwise op: facts that hold of its result whenever `operands` hold of
/// its operands. It accounts for wrapping. The text is in ir/analysis/transfer.h, and verify/facts/ proves
/// it.
Facts transfer(Op op, DType result, std::span<const Facts> operands);

}  // namespace tenet
