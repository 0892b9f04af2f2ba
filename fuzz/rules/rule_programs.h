#pragma once

// Programs that a rule's pattern matches, or just fails to.

#include "fuzz/generate/values.h"
#include "verify/replay/drawing.h"

namespace tenet::fuzz {

/// One value, and the inputs that it reads.
struct RuleProgram {
  /// A tensor or, in a kernel, a scalar that may use loop counters and load from Global buffers.
  UOp value;
  UOps others;  ///< for the patterns of the rule's other outputs
  bool is_kernel = false;
  Inputs inputs;

  /// A whole program whose one output is `node`. In a kernel, the output has an axis for each of `ranges`.
  UOp sink_for(UOp node, std::span<const UOp> ranges) const;
  /// The values of a Param or a Global buffer.
  const Array& input_at(UOp leaf) const;
};

/// Whether the evaluator would take long over the node.
bool is_too_large(UOp node);

/// An instance of the pattern with the drawn constants and no deliberate mismatch. It is a kernel only if a
/// tensor program cannot hold it. Throws InputError if the parts do not fit together.
RuleProgram plain_program(Graph& graph, Random& random, const RuleInstance& instance, const Assignment& drawn,
                          Style style);

class RulePrograms {
 public:
  /// The instance and `random` must outlive it.
  RulePrograms(const RuleInstance& instance, Licences needs, Random& random);

  /// Its constants and bounds often satisfy the guard. Gives nothing if the draw is not a valid program.
  std::optional<RuleProgram> draw(Graph& graph);

 private:
  const RuleInstance& instance_;
  Random& random_;
  bool is_licensed_;
  GuardSearch search_;
  int failed_searches_ = 0;
};

}  // namespace tenet::fuzz
