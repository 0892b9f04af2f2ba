#include <algorithm>

#include "passes/codegen/linear.h"
#include "passes/kernel.h"
#include "passes/target.h"
#include "verify/validate/safety/checks.h"
#include "verify/validate/validator.h"
#include "verify/validate/values/kernels.h"

namespace tenet {
namespace {

size_t parallel_depth(UOp kernel) {
  const auto is_shared_out = [](UOp range) { return range.role() == Role::Parallel && range.extent() > 1; };
  size_t depth = 0;
  for (const UOp nest : kernel.sources())
    depth = std::max<size_t>(depth, std::ranges::count_if(nest.bound_ranges(), is_shared_out));
  return depth;
}

}  // namespace

void safety::Subject::record(Check check, const Answer& answer,
                             const std::function<std::string()>& fault) const {
  if (answer.is_unsat()) return ledger.proved(check);
  const std::string detail = fault() + symbols.describe(answer.model);
  ledger.record(
      check, name,
      answer.is_sat() ? Ruling::refuted(detail) : Ruling::unknown("it is not ruled out that " + detail));
}

void CompilationValidator::kernel_lowered(UOp kernel, UOp linear, const Target& target) {
  if (skips(Safety)) return;
  const UOp written = values::first_argument(kernel);
  if (!written || !seen_lowerings_.emplace(kernel, linear).second) return;
  const std::string name = fmt::format("a kernel of {}", type_of(written));
  const safety::TaskHint tasks{task_count(linear), parallel_depth(kernel)};
  ledger_.defer(Check::Bounds, name, [=, this, packs_buffers = target.packs_buffers()] {
    safety::Symbols symbols;
    const safety::Trace trace = trace_of(linear, tasks, packs_buffers, symbols);
    const safety::Subject subject{trace, symbols, ledger_, name};
    check_bounds(subject);
    check_overflow(subject, index_types_ ? index_types_ : IndexTypes(index_types_of(linear)));
    check_races(subject);
    check_coverage(subject, kernel);
  });
}

}  // namespace tenet
