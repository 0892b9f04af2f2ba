#include "passes/schedule/named_buffers.h"

#include "ir/core/traverse.h"
#include "support/error.h"

namespace tenet {

UOp with_buffers_named(const Schedule& schedule) {
  UOps results(schedule.tensors.sources().begin(), schedule.tensors.sources().end());
  Names names = schedule.tensors.arg_as<Names>();
  const NodeSet outputs(results.begin(), results.end());
  for (const UOp tensor : toposort(schedule.tensors.sources())) {
    if (!schedule.buffered.contains(tensor) || outputs.contains(tensor)) continue;
    names.push_back(fmt::format("buffer {}", names.size() - outputs.size()));
    results.push_back(tensor);
  }
  return schedule.tensors.graph().make(Op::Sink, results, names);
}

}  // namespace tenet
