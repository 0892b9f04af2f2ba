#include "ir/ops/sizes.h"

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"

namespace tenet::ops {
namespace {

constexpr std::string_view kAdvice = "give the symbolic dimensions fixed sizes, or other bounds";

}  // namespace

int64_t resolve_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Size size_of(UOp x, int64_t axis) { return x.sizes()[resolve_axis(axis, rank(x))]; }

int64_t dim(UOp x, int64_t axis) {
  const Size size = size_of(x, axis);
  if (!size.is_fixed())
    fail_unfixed(
        size, fmt::format("axis {} of {} must have a fixed size", resolve_axis(axis, rank(x)), type_of(x)));
  return size.constant();
}

bool is_at_most(const Size& a, const Size& b) {
  const std::optional<bool> answer = compare_at_most(a, b);
  if (!answer) {
    fail_for_want_of({SizeNeed::Ordered, a, b},
                     "it must know which of {} and {} is greater, and that varies; {}", a, b, kAdvice);
  }
  return *answer;
}

UOp size_as(Graph& graph, const Size& size, DType type) {
  if (size.is_fixed()) return graph.constant(type, size.constant());
  const UOp value = size_node(graph, size, DType::I64);
  return type == DType::I64 ? value : cast(value, type);
}

void fail_symbolic(std::string_view problem) { fail("{}; {}", problem, kAdvice); }

void fail_unfixed(const Size& size, std::string_view problem) {
  fail_for_want_of({SizeNeed::Fixed, size}, "{}; {}", problem, kAdvice);
}

}  // namespace tenet::ops
