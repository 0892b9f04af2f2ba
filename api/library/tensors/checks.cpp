#include "api/library/tensors/checks.h"

#include "ir/ops/indexing.h"

namespace tenet::api {

Tensor requiring(const Tensor& result, const Tensor& x, const tenet::Size& least, const tenet::Size& greatest,
                 const std::string& opening, const std::string& closing) {
  const tenet::DType type = inner(x.dtype());
  if (least.greatest() <= min_value(type) && max_value(type) <= greatest.least()) return result;
  const std::optional<Array> known = Access::node(x)->elements();
  if (!known || !least.is_fixed() || !greatest.is_fixed()) {
    const Tensor finding =
        built(x, [&](UOp node) { return finding_of(ops::all_within(node, least, greatest)); });
    return with_checks(result, {finding}, {{UOp(), opening, closing}});
  }
  for (int64_t i = 0; i < known->size(); ++i) {
    const Scalar value = known->at(i);
    if (value.as_int() < least.constant() || value.as_int() > greatest.constant())
      refuse("{}{}{}", opening, value, closing);
  }
  return result;
}

Tensor requiring_positions(const Tensor& result, const Tensor& positions, const Tensor& indexed,
                           int64_t axis) {
  const TensorType& type = Access::node(indexed)->type();
  const tenet::Size size = type.all_sizes()[axis < 0 ? axis + indexed.rank() : axis];
  return requiring(result, positions, size * -1, size - 1, "the index ",
                   fmt::format(" is out of range for an axis of size {} in {}", size, type));
}

void enforce_all(std::span<const DataCheck> checks, std::span<const Array> results) {
  for (size_t i = 0; i < checks.size(); ++i) enforce(checks[i], results.last(checks.size())[i]);
}

}  // namespace tenet::api
