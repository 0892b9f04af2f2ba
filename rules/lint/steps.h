#pragma once

// Rules as a reduction order sees them: without guards, and with all constants alike.

#include <vector>

#include "rules/language/rule.h"

namespace tenet::lint {

/// An op at one choice of types.
struct Symbol {
  Op op;
  ReduceKind reduction;  ///< of a Fold or a Reduce
  DType operand;
  DType result;
  std::string_view callee;  ///< of a named op

  auto operator<=>(const Symbol&) const = default;
};

/// The ops with which the rewriter gives a scalar result the shape of the node that it replaces.
inline bool is_broadcast(Op op) { return op == Op::Reshape || op == Op::Expand; }

/// A division has a third operand, its mark: 0 if the divisor is a constant and not negative, and else 1.
/// Rewriting within the divisor can only clear the mark.
struct Sketch {
  enum class Kind : uint8_t {
    Constant,
    Leaf,      ///< the least term that is not a constant
    Variable,  ///< any term; `id` is its position in the rule's variables, or beyond them for a mark
    Let,       ///< `id` is a position in Step::lets
    Node,      ///< `id` is a position in Steps::symbols
    Together,  ///< as much as its operands, and no more
  };

  Kind kind = Kind::Constant;
  size_t id = 0;
  std::vector<Sketch> operands;
};

/// One way in which a rule fires: at one choice of its types, of which of its `..r` are empty, and of which
/// parts of its pattern have been folded.
struct Step {
  const Rule* rule;
  const RuleInstance* instance;
  Sketch before;
  Sketch after;
  std::vector<Sketch> lets;       ///< shared parts of `after`; each uses only earlier ones
  std::vector<size_t> regrouped;  ///< the symbols whose operands the match takes in any grouping
};

struct Steps {
  std::vector<Symbol> symbols;
  std::vector<Step> steps;  ///< in the order of their rules
};

/// The steps that must decrease for the rules to come to rest. Two kinds are left out, because no weight
/// makes them grow and each has a last measure of its own: those that make a constant of something else, and
/// those that move the only constant of a sum or product to its end.
Steps steps_of(std::span<const Rule* const> rules);

}  // namespace tenet::lint
