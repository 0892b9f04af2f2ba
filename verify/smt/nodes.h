#pragma once

// Nodes of the IR as terms for the solver.

#include "ir/core/node.h"
#include "verify/smt/theory.h"

namespace tenet::smt {

/// The terms of one query, or of several that share them.
class NodeEncoder {
 public:
  NodeEncoder(z3::context& context, Encoding encoding, bool over_reals = false)
      : query_(context), theory_(query_, encoding, over_reals) {}
  NodeEncoder(const NodeEncoder&) = delete;

  Query& query() { return query_; }
  Theory& theory() { return theory_; }

  /// Constants and elementwise ops have their meaning, a Var is any value within its bounds, and every other
  /// node is any value of its type. It uses no Facts. Throws Unsupported.
  z3::expr encode(UOp node);
  /// Gives a Var this value, unless it has been encoded already.
  void bind(UOp var, const z3::expr& value) { terms_.emplace(var, value); }

 private:
  z3::expr encode_one(UOp node);

  Query query_;
  Theory theory_;
  std::unordered_map<UOp, z3::expr> terms_;
};

}  // namespace tenet::smt
