#include "ir/core/build.h"

#include <numeric>

#include <array>

#include "ir/core/symbolic.h"

namespace tenet {

UOp broadcast_to(UOp tensor, const Shape& shape) { return broadcast_to_sizes(tensor, sizes_of(shape)); }

Ints all_axes(UOp tensor) {
  Ints axes(tensor.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

UOp element(UOp buffer, std::span<const UOp> indices) {
  return buffer.graph().make(Op::Index, concatenated(std::array{buffer}, indices));
}

UOp loop(UOp effect, std::span<const UOp> ranges) {
  return effect.graph().make(Op::End, concatenated(std::array{effect}, ranges));
}

UOp fold(ReduceKind kind, UOp initial, std::span<const UOp> operands, std::span<const UOp> ranges) {
  return initial.graph().make(Op::Fold, concatenated(concatenated(std::array{initial}, operands), ranges),
                              kind);
}

UOps concatenated(std::span<const UOp> front, std::span<const UOp> back) {
  UOps all(front.begin(), front.end());
  all.insert(all.end(), back.begin(), back.end());
  return all;
}

}  // namespace tenet
