#include "ir/math.h"

namespace tenet {

Scalar call_math(Op op, std::span<const Scalar> /*operands*/) {
  fail<MissingError>("`{}` has no definition", op);
}

UOp inline_math(UOp node) { fail<MissingError>("`{}` has no definition", node.op()); }

}  // namespace tenet
