#pragma once

// `setp` and `set`, for integers and floats alike.

#include <compare>

#include "backends/simulator/statement.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {

inline bool compares(const Statement& statement) {
  return statement.opcode() == "setp" || statement.opcode() == "set";
}

/// `order` gives the std::partial_ordering of two registers.
Step comparison(Statement& in, auto order) {
  // Each relation is the set of outcomes for which it holds.
  enum : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
  const std::optional<size_t> relation = in.take_one_of(
      {"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (!relation) Statement::refuse();
  const size_t outcomes = *relation + 1;
  const Type result = in.opcode() == "set" ? in.take_type() : Type{Type::Kind::Predicate, 1};
  if (in.take_type().is_pair) Statement::refuse();
  const Bits truth = result.is_float() ? result.encode(1.0) : ~Bits{0};
  const auto function = [=](Bits a, Bits b) {
    const std::partial_ordering found = order(a, b);
    return (outcomes & (found < 0    ? Less
                        : found == 0 ? Equal
                        : found > 0  ? Greater
                                     : Unordered)) != 0
               ? truth
               : 0;
  };
  return lanewise(in.row(0), function, in.row(1), in.row(2));
}

}  // namespace tenet::simulator
