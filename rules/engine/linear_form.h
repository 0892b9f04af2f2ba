#pragma once

#include <llvm/ADT/SmallVector.h>

#include <optional>

#include "ir/core/node.h"

namespace tenet {

/// An `index` expression as `constant + sum of coefficient * atom`. An atom is any node that is not a
/// constant, a sum, a difference, a negation or a product with a constant.
struct LinearForm {
  struct Summand {
    UOp atom;
    int64_t coefficient;
    bool operator==(const Summand&) const = default;
  };

  using Summands = llvm::SmallVector<Summand, 12>;

  Summands summands;  ///< oldest atom first, each once, none with coefficient 0
  int64_t constant = 0;

  bool operator==(const LinearForm&) const = default;
};

/// Gives nothing if a coefficient or the constant would leave 64 bits.
std::optional<LinearForm> linear_form(UOp node);

/// The same for `constant + sum of coefficient * node`, where the nodes need not be atoms. It also gives
/// nothing rather than take more than `max_steps` nodes apart, so that asking at every node of a long sum
/// takes linear time.
std::optional<LinearForm> linear_form(std::span<const LinearForm::Summand> nodes, int64_t constant,
                                      size_t max_steps);

/// What the facts of the atoms say about the whole.
Facts facts_of(const LinearForm& form);

/// Whether the form's numbers show that `divisor`, which is positive, divides its value. Where the divisor
/// divides `m * k`, a summand `x % m * k` counts as `x * k`.
bool is_multiple(const LinearForm& form, int64_t divisor, size_t max_steps);

/// The sum from left to right, with the constant last.
UOp to_node(Graph& graph, const LinearForm& form);

/// How far `node` moves when `range` advances by one. Gives nothing if that is not one fixed amount.
std::optional<int64_t> stride_along(UOp node, UOp range);

}  // namespace tenet
