#include "passes/codegen/access_widths.h"

#include <algorithm>
#include <numeric>

#include "ir/core/typing.h"
#include "passes/codegen/threads.h"

namespace tenet {
namespace {

constexpr int64_t kWidestAccess = 16;
constexpr int64_t kNarrowestCopy = 4;

}  // namespace

int64_t access_alignment(UOp access, int64_t lane) {
  const UOp address = access[0];
  const int64_t size = byte_size(address.dtype());
  const UOp buffer = storage_of(address[0]);
  if (!in_space(buffer, Space::Argument) && !in_space(buffer, Space::Shared) &&
      (address[0].op() != Op::Stage || !is_shared(address[0])))
    return size;
  const Facts& offset = address[1].facts();
  const Wide first = (offset.is_point() ? offset.lo : offset.remainder) + lane % address.arg_as<int64_t>();
  int64_t count = kWidestAccess / size;
  while (first % count != 0 || (!offset.is_point() && offset.modulus % count != 0)) count /= 2;
  return count * size;
}

int64_t access_width(UOp access) {
  const UOp gate = access.sources().back();
  if (!gate.shape().empty() && !gate.facts().is_true()) return 1;
  return std::gcd(access[0].arg_as<int64_t>(), access_alignment(access, 0) / byte_size(access[0].dtype()));
}

int64_t copy_width(UOp store) {
  const UOp value = store[1];
  // A load of a bool does not keep its bits.
  if (value.op() != Op::Load || value.dtype() == DType::Bool || value.shape() != store[0].shape() ||
      !in_space(storage_of(value[0][0]), Space::Argument))
    return 0;
  const int64_t width = std::min(access_width(store), access_width(value));
  return width * byte_size(value.dtype()) >= kNarrowestCopy ? width : 0;
}

}  // namespace tenet
