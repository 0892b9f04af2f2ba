#include <algorithm>
#include <set>

#include "passes/codegen/linear.h"
#include "passes/kernel.h"
#include "verify/validate/safety/checks.h"
#include "verify/validate/validators.h"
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

class SafetyValidator final : public Observer {
 public:
  SafetyValidator(Ledger& ledger, IndexTypes types) : ledger_(ledger), types_(std::move(types)) {}

  void kernel_lowered(UOp kernel, UOp linear) override {
    const UOp written = values::first_argument(kernel);
    if (!written || !seen_.emplace(kernel, linear).second) return;
    const std::string name = fmt::format("a kernel of {}", type_of(written));
    ledger_.defer(Check::Bounds, name,
                  [=, this, tasks = safety::TaskHint{task_count(linear), parallel_depth(kernel)}] {
                    safety::Symbols symbols;
                    const safety::Trace trace = trace_of(linear, tasks, symbols);
                    const safety::Subject subject{trace, symbols, ledger_, name};
                    check_bounds(subject);
                    check_overflow(subject, types_ ? types_ : IndexTypes(index_types_of(linear)));
                    check_races(subject);
                    check_coverage(subject, kernel);
                  });
  }

 private:
  Ledger& ledger_;
  IndexTypes types_;
  std::set<std::pair<UOp, UOp>> seen_;
};

}  // namespace

void safety::Subject::record(Check check, const Answer& answer,
                             const std::function<std::string()>& fault) const {
  if (answer.is_unsat()) return ledger.proved(check);
  const std::string detail = fault() + symbols.describe(answer.model);
  ledger.record(
      check, name,
      answer.is_sat() ? Ruling::refuted(detail) : Ruling::unknown("it is not ruled out that " + detail));
}

std::unique_ptr<Observer> safety_validator(Ledger& ledger, IndexTypes types) {
  return std::make_unique<SafetyValidator>(ledger, std::move(types));
}

}  // namespace tenet
