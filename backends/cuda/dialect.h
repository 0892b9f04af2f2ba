#pragma once

#include "backends/c/helpers.h"

namespace tenet::cuda {

/// C's helpers, with the GPU's own instructions where it has them. It adds `mma_f16` and `mma_bf16`.
/// Its preamble has `tn_pack<T, N>`, an aligned run of values.
const c::Dialect& cuda_dialect();

}  // namespace tenet::cuda
