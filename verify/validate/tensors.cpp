#include <utility>

#include "verify/validate/tensors/nests.h"
#include "verify/validate/tensors/same_tensor.h"
#include "verify/validate/validators.h"

namespace tenet {
namespace {

struct Replacement {
  std::string pass;
  UOp before;
  UOp after;
};

void check_replacements(const std::vector<Replacement>& replacements, Licences licences, Ledger& ledger) {
  ElementComparer comparer(licences);
  for (const auto& [pass, before, after] : replacements) {
    Ruling ruling = unknown_if_thrown([&] { return same_tensor(comparer, before, after); });
    ruling = ruling.about(fmt::format("a `{}` of {}", before.op(), type_of(before)));
    ledger.record(Check::Schedule, pass, ruling);
    if (before.op() == Op::Reduce && element_count(before[0].shape()) != 0)
      ledger.record(Check::Reduction, pass, ruling);
  }
}

class TensorValidator : public Observer {
 public:
  TensorValidator(Ledger& ledger, Licences licences) : ledger_(ledger), licences_(licences) {}

  void tensor_replaced(std::string_view pass, UOp before, UOp after) override {
    if (replacements_.empty()) {
      ledger_.defer(Check::Schedule, std::string(pass),
                    [this] { check_replacements(std::exchange(replacements_, {}), licences_, ledger_); });
    }
    replacements_.push_back({std::string(pass), before, after});
  }

  void ranges_applied(UOp sink, const NodeMap& buffer_of, const Nests& program) override {
    ledger_.defer(Check::Schedule, "apply_ranges", [this, sink, buffer_of, program] {
      ElementComparer comparer(licences_);
      check_nests(comparer, sink, buffer_of, program, ledger_);
    });
  }

 private:
  Ledger& ledger_;
  Licences licences_;
  std::vector<Replacement> replacements_;
};

}  // namespace

std::unique_ptr<Observer> tensor_validator(Ledger& ledger, Licences licences) {
  return std::make_unique<TensorValidator>(ledger, licences);
}

}  // namespace tenet
