#pragma once

// Terms with their repeats shared. A function's body may read an argument many times, so as a tree a few
// nested calls would be immense.

#include <map>

#include "rules/language/rule.h"

namespace tenet {

class TermGraph {
 public:
  using Id = int;

  struct Node {
    Term head;  ///< with no operands
    std::vector<Id> operands;
    size_t tree_size;  ///< it stops growing once it is beyond any limit
    int height;
  };

  /// `head` over these operands. Integer ops on literals are worked out.
  Id make(const Term& head, std::vector<Id> operands);
  Id literal(Scalar value);
  Id apply(Op op, DType result, std::vector<Id> operands);

  /// These are of bools, and vanish where an operand is a literal.
  Id either(Id a, Id b);
  Id both(Id a, Id b);
  Id negation(Id a);
  bool is(Id id, bool truth) const;

  const Node& operator[](Id id) const { return nodes_[id]; }
  /// Each node's operands come before it.
  size_t size() const { return nodes_.size(); }

 private:
  std::optional<Id> folded(const Term& head, std::span<const Id> operands, int rank_class);

  using Key = std::tuple<std::array<int, 6>, const NamedOp*, WideBits, std::vector<Id>>;
  std::vector<Node> nodes_;
  std::map<Key, Id> ids_;
};

}  // namespace tenet
