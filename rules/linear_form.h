#pragma once

#include <optional>
#include <vector>

#include "ir/node.h"

namespace tenet {

/// An `index` expression as `constant + sum of coefficient * atom`. An atom is any node that is not a
/// constant, a sum, a difference, a negation or a product with a constant.
struct LinearForm {
  struct Summand {
    UOp atom;
    int64_t coefficient;
    bool operator==(const Summand&) const = default;
  };

  std::vector<Summand> summands;  ///< oldest atom first, each once, none with coefficient 0
  int64_t constant = 0;

  bool operator==(const LinearForm&) const = default;
};

/// Gives nothing if a coefficient or the constant would leave 64 bits.
std::optional<LinearForm> linear_form(UOp node);

/// The same for `constant + sum of coefficient * node`, where the nodes need not be atoms.
std::optional<LinearForm> linear_form(std::vector<LinearForm::Summand> nodes, int64_t constant);

/// What the facts of the atoms say about the whole.
Facts facts_of(const LinearForm& form);

/// The sum from left to right, with the constant last.
UOp to_node(Graph& graph, const LinearForm& form);

/// How far `node` moves when `range` advances by one. Gives nothing if that is not one fixed amount.
std::optional<int64_t> stride_along(UOp node, UOp range);

}  // namespace tenet
