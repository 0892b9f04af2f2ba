#include "backends/cuda/kernels.h"

#include <algorithm>
#include <numeric>

#include "ir/core/typing.h"

namespace tenet::cuda {
namespace {

constexpr int64_t kWidestAccess = 16;

}  // namespace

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

int64_t access_alignment(UOp access, int64_t lane) {
  const UOp address = access[0];
  const int64_t size = byte_size(address.dtype());
  const UOp buffer = storage_of(address[0]);
  if (!in_space(buffer, Space::Argument) && !in_space(buffer, Space::Shared)) return size;
  const Facts& offset = address[1].facts();
  const Wide first =
      (offset.is_point() ? offset.lo : offset.remainder) + (address.arg_as<int64_t>() > 1 ? lane : 0);
  int64_t count = kWidestAccess / size;
  while (first % count != 0 || (!offset.is_point() && offset.modulus % count != 0)) count /= 2;
  return count * size;
}

int64_t access_width(UOp access) {
  const UOp gate = access.sources().back();
  if (!gate.shape().empty() && !gate.facts().is_true()) return 1;
  return std::gcd(access[0].arg_as<int64_t>(), access_alignment(access, 0) / byte_size(access[0].dtype()));
}

}  // namespace tenet::cuda
