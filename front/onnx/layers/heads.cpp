#include "front/onnx/layers/heads.h"

#include "ir/core/symbolic.h"

namespace tenet::onnx {

using namespace ops;

UOp split_heads(UOp x, int64_t heads) {
  if (rank(x) != 3 || heads < 1 || heads > kMaxElements || dim(x, 2) % heads != 0)
    fail("cannot split {} into {} heads", type_of(x), heads);
  return swap_axes(split_axis(x, 2, {heads, dim(x, 2) / heads}), 1, 2);
}

UOp shared_heads(UOp x, int64_t heads) {
  const int64_t own = dim(x, 1);
  if (own == heads) return x;
  if (own == 0 || heads % own != 0) fail("{} heads cannot share {}", heads, own);
  const UOp once = unsqueeze(x, {2});
  return merge_with_next(broadcast_to_sizes(once, with_size(once.sizes(), 2, heads / own)), 1);
}

}  // namespace tenet::onnx
