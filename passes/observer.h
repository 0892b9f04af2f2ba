#pragma once

#include "ir/analysis/spec.h"
#include "passes/schedule/nests.h"

namespace tenet {

class Rule;
struct Action;
struct FusionNote;
struct MemoryPlan;
struct ProgramSpec;
struct Target;

/// Is told of each step of a compilation, on the thread that compiles. A step is shown before the rules
/// simplify its result, so between one step and the next only rules fire and constants fold.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void rule_fired(const Rule& /*rule*/, UOp /*before*/, UOp /*after*/) {}
  /// A pass applied a directed rule (rules/engine/directed.h).
  virtual void rule_applied(const Rule& /*rule*/) {}

  /// A pass put one tensor in place of another. The two share the tensors that they are made from.
  virtual void tensor_replaced(std::string_view /*pass*/, UOp /*before*/, UOp /*after*/) {}
  /// The passes on tensors are done with `sink`. `successors` gives what now stands for each of its
  /// tensors, apart from those that were rewritten away.
  virtual void tensors_rewritten(UOp /*sink*/, const Relocations& /*successors*/) {}
  /// `buffer_of` gives the buffer of `program` that holds each tensor of `sink` that has one.
  virtual void ranges_applied(UOp /*sink*/, const NodeMap& /*buffer_of*/, const Nests& /*program*/) {}
  /// A buffer that both programs write holds the same values in both, and so does one that was relocated.
  /// Others were computed in their readers, or taken out of them.
  virtual void nests_changed(std::string_view /*pass*/, const Nests& /*before*/, const Nests& /*after*/,
                             const Relocations& /*relocations*/) {}
  /// `state_of` gives the state in `kernel_graph` of each buffer that `program` writes, once it is complete.
  virtual void calls_made(const Nests& /*program*/, const NodeMap& /*state_of*/, UOp /*kernel_graph*/) {}
  /// The same calls, with those that overwrite a buffer made to wait for its readers.
  virtual void writes_ordered(UOp /*before*/, UOp /*after*/) {}

  /// Each op is resolved against the target. The rules that fired for this changed no kernel.
  virtual void linked() {}
  virtual void action_applied(UOp /*before*/, const Action& /*action*/, UOp /*after*/) {}
  /// Each Stage that uses no loop became a call of its own. `call` has the kernel that held them all.
  virtual void stages_hoisted(UOp /*call*/, UOp /*state*/) {}
  virtual void kernel_lowered(UOp /*kernel*/, UOp /*linear*/, const Target& /*target*/) {}
  virtual void kernel_rendered(UOp /*kernel*/, const ProgramSpec& /*program*/) {}
  virtual void memory_planned(UOp /*kernel_graph*/, const MemoryPlan& /*plan*/) {}

  /// Under `check_stages`: a pass or a loop action has run, and the rules after it. The result is a whole
  /// program or one kernel.
  virtual void pass_finished(std::string_view /*pass*/, UOp /*result*/, Stage /*stage*/) {}

  /// Whether a fusion happened, and why. `producer` is a tensor, a loop nest, or a value within one.
  virtual void fusion_decided(const FusionNote& /*note*/, UOp /*producer*/) {}
};

}  // namespace tenet
