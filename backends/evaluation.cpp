#include "backends/evaluation.h"

#include "ir/evaluator.h"
#include "ir/state.h"
#include "ir/traverse.h"

namespace tenet {
namespace {

class Evaluation final : public Executable {
 public:
  explicit Evaluation(UOp sink) : sink_(copy_into(graph_, sink)) {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    Inputs all = inputs;
    all.insert(states_.begin(), states_.end());
    results_ = evaluate(sink_, all);
    states_ = with_next_states(sink_, {}, results_);
    return results_;
  }

 private:
  Graph graph_;
  UOp sink_;
  Inputs states_;
  std::vector<Array> results_;
};

}  // namespace

std::unique_ptr<Executable> load_on_evaluator(UOp sink) { return std::make_unique<Evaluation>(sink); }

}  // namespace tenet
