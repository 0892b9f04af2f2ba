#include "backends/cuda/kernels.h"

#include <algorithm>

#include "ir/core/typing.h"

namespace tenet::cuda {

UOps arguments_of(UOp linear) {
  UOps arguments;
  for (const UOp node : linear.sources()) {
    if (!in_space(node, Space::Argument)) continue;
    const auto position = static_cast<size_t>(node.arg_as<BufferArg>().id);
    arguments.resize(std::max(arguments.size(), position + 1));
    arguments[position] = node;
  }
  return arguments;
}

LaneAddress lane_address(UOp address, int64_t lane) {
  const int64_t run = address.arg_as<int64_t>();
  const UOp offset = address[1];
  if (offset.op() != Op::Add || !offset[1].is_const() || !in_space(storage_of(address[0]), Space::Shared))
    return {offset, lane / run, lane % run};
  return {offset[0], lane / run, lane % run + static_cast<int64_t>(offset[1].value().as_int())};
}

}  // namespace tenet::cuda
