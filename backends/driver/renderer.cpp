#include "backends/driver/renderer.h"

#include "ir/eval/arithmetic.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

ScratchLayout layout_of(UOp linear, Space space, int64_t alignment) {
  ScratchLayout layout;
  for (const UOp node : linear.sources()) {
    if (!in_space(node, space)) continue;
    layout.offsets[node] = layout.bytes;
    layout.bytes += round_up(byte_count(node), alignment);
  }
  return layout;
}

}  // namespace

ScratchLayout scratch_layout(UOp linear) { return layout_of(linear, Space::Local, Array::kAlignment); }
ScratchLayout shared_layout(UOp linear) { return layout_of(linear, Space::Shared, kSharedAlignment); }

}  // namespace tenet
