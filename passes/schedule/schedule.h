#pragma once

#include "passes/context.h"

namespace tenet {

/// Groups a Stage::Tensor program into kernels. The result is valid for Stage::KernelGraph.
UOp get_kernel_graph(UOp sink, PassContext& context);

}  // namespace tenet
