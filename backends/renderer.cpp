#include "backends/renderer.h"

#include "ir/arithmetic.h"
#include "passes/kernel.h"

namespace tenet {

ScratchLayout scratch_layout(UOp linear) {
  constexpr int64_t kAlignment = Array::kAlignment;
  ScratchLayout layout;
  for (const UOp node : linear.sources()) {
    if (!in_space(node, Space::Local)) continue;
    layout.offsets[node] = layout.bytes;
    layout.bytes += ceil_div(byte_count(node), kAlignment) * kAlignment;
  }
  return layout;
}

}  // namespace tenet
