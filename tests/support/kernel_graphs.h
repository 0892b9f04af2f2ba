#pragma once

#include "ir/core/build.h"
#include "passes/kernel.h"

namespace tenet::testing {

/// Builds kernel graphs call by call, for tests that look only at which buffers each call takes.
class KernelGraphs {
 public:
  UOp input(const std::string& name) { return graph.make(Op::Param, {}, ParamArg{name, DType::U8, {64}}); }
  UOp state(const std::string& name) {
    return graph.make(Op::Param, {}, ParamArg{name, DType::U8, {64}, {}, true});
  }
  UOp constant() { return graph.make(Op::Data, {}, Array(DType::U8, {64})); }
  UOp buffer(int64_t bytes = 64) { return ids_.buffer(Space::Global, {DType::U8, {bytes}}); }

  /// `target` after a call that reads `sources`. Its kernel stores `value`, or by default a new constant.
  UOp write(UOp target, const UOps& sources, UOp value = {}) {
    const UOp argument = graph.make(Op::Buffer, {}, BufferArg{Space::Argument, 0, DType::U8, target.shape()});
    const UOp effect =
        store(element(argument, UOps{graph.index(0)}), value ? value : graph.constant(DType::U8, ++calls_));
    const UOp call =
        graph.make(Op::Call, concatenated(UOps{graph.make(Op::Sink, {effect}, Names{}), target}, sources));
    return graph.make(Op::After, {target, call});
  }

  /// The same state, once the call that wrote `reader` has run.
  UOp awaiting(UOp state, UOp reader) { return graph.make(Op::After, {state, reader[1]}); }

  UOp sink(const UOps& results, const Names& names = {"y"}) { return graph.make(Op::Sink, results, names); }

  Graph graph;

 private:
  FreshIds ids_{graph};
  int calls_ = 0;
};

}  // namespace tenet::testing
