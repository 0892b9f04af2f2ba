#include "backends/evaluation.h"

#include "ir/evaluator.h"
#include "ir/state.h"
#include "ir/traverse.h"

namespace tenet {
namespace {

class Evaluation final : public Executable {
 public:
  Evaluation(UOp sink, Checkpoint checkpoint)
      : sink_(copy_into(graph_, sink)), options_{.checkpoint = std::move(checkpoint)} {}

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

std::unique_ptr<Executable> load_on_evaluator(UOp sink, Checkpoint checkpoint) {
  return std::make_unique<Evaluation>(sink, std::move(checkpoint));
}

}  // namespace tenet
