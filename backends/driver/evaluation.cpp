#include "backends/driver/evaluation.h"

#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/program/state.h"

namespace tenet {
namespace {

class Evaluation final : public Executable {
 public:
  Evaluation(UOp sink, Cancellation cancellation)
      : sink_(copy_into(graph_, sink)), options_{.cancellation = std::move(cancellation)} {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    Inputs all = inputs;
    all.insert(states_.begin(), states_.end());
    results_ = evaluate(sink_, all, options_);
    // One may be an input, which the caller may overwrite.
    for (Array& result : results_) result = result.clone();
    states_ = with_next_states(sink_, {}, results_);
    return results_;
  }

 private:
  Graph graph_;
  UOp sink_;
  EvaluateOptions options_;
  Inputs states_;
  std::vector<Array> results_;
};

}  // namespace

std::unique_ptr<Executable> load_on_evaluator(UOp sink, Cancellation cancellation) {
  return std::make_unique<Evaluation>(sink, std::move(cancellation));
}

}  // namespace tenet
