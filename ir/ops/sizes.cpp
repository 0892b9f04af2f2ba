#include "ir/ops/sizes.h"

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"

namespace tenet::ops {
namespace {

[[noreturn]] void fail_unordered(const Size& a, const Size& b) {
  fail_symbolic(fmt::format("it must know which of {} and {} is greater, and that varies", a, b));
}

}  // namespace

int64_t resolve_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Size size_of(UOp x, int64_t axis) { return x.sizes()[resolve_axis(axis, rank(x))]; }

int64_t dim(UOp x, int64_t axis) {
  const Size size = size_of(x, axis);
  if (!size.is_fixed())
    fail_symbolic(
        fmt::format("axis {} of {} must have a fixed size", resolve_axis(axis, rank(x)), type_of(x)));
  return size.constant();
}

bool is_at_most(const Size& a, const Size& b) {
  const std::optional<bool> answer = compare_at_most(a, b);
  if (!answer) fail_unordered(a, b);
  return *answer;
}

Size larger(const Size& a, const Size& b) {
  if (never_exceeds(a, b)) return b;
  if (!never_exceeds(b, a)) fail_unordered(a, b);
  return a;
}

Size smaller(const Size& a, const Size& b) { return larger(a, b) == a ? b : a; }

Size floor_quotient(const Size& size, int64_t divisor) {
  const auto rest = static_cast<int64_t>(floor_div(Wide{size.constant()}, Wide{divisor}));
  if (size.is_fixed()) return rest;
  const std::optional<Size> whole = (size - size.constant()).divided_by(divisor);
  if (const Size dividend = size - Size(rest) * divisor;
      !whole && is_unbounded(size) && dividend.least() >= 0)
    return unbounded_size(fmt::format("(({}) // {})", dividend, divisor)) + rest;
  if (!whole) fail_symbolic(fmt::format("it must divide {} by {}, and the remainder varies", size, divisor));
  return *whole + rest;
}

UOp size_as(Graph& graph, const Size& size, DType type) {
  if (size.is_fixed()) return graph.constant(type, size.constant());
  const UOp value = size_node(graph, size, DType::I64);
  return type == DType::I64 ? value : cast(value, type);
}

void fail_symbolic(std::string_view problem) {
  fail("{}; give the symbolic dimensions fixed sizes, or other bounds", problem);
}

}  // namespace tenet::ops
