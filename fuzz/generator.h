#pragma once

#include "ir/licence.h"
#include "ir/node.h"

namespace tenet::fuzz {

/// A random Stage::Tensor program, and what to run it with.
struct Case {
  UOp sink;
  Inputs inputs;
  std::optional<uint64_t> random_actions;  ///< for CompileOptions; set on about half of the cases
};

/// The case depends on nothing but these arguments. A back end that keeps the promise of `math` must give
/// the evaluator's bits. Throws InputError for MathMode::Fast, under which no result has certain bits.
Case generate_case(Graph& graph, uint64_t seed, int64_t number, MathMode math = MathMode::Exact);

/// The nodes that compute or move something: neither the leaves nor a Sink.
int64_t op_count(UOp sink);

}  // namespace tenet::fuzz
