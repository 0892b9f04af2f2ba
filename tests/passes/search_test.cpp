#include "passes/opt/heuristics/search.h"

#include <gmock/gmock.h>

#include "passes/kernel_graph.h"
#include "passes/opt/optimize.h"
#include "passes/schedule/schedule.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using Actions = std::vector<Action>;

/// Searches a product, with made-up times.
class Search : public ::testing::Test {
 protected:
  Actions winner(int width, const Trials& trials) {
    return actions_of(search_actions(kernel_, constant_, width, trials, context_));
  }

  Actions actions_of(Picks picks) {
    KernelEditor editor(kernel_, context_);
    Decisions decisions(std::move(picks));
    apply_decisions(editor, constant_, decisions);
    return editor.applied();
  }

  /// Every other kernel takes a second.
  static auto timer(std::vector<std::pair<Actions, double>> times) {
    return [times = std::move(times)](const Actions& actions) {
      const auto found = std::ranges::find(times, actions, &std::pair<Actions, double>::first);
      return found == times.end() ? 1 : found->second;
    };
  }
  static bool always(const Actions& /*actions*/) { return true; }

 private:
  Graph graph_;
  PassContext context_{{.target = {.cores = 2, .vector_bytes = 32, .prefetches = true},
                        .licences = granted_by(MathMode::Default)}};
  UOp kernel_ = calls_of(
      get_kernel_graph(testing::program(graph_, testing::matmul_program(61, 64, 192)), context_))[0][0];
  std::vector<bool> constant_{false, false, true};
};

TEST_F(Search, KeepsTheHeuristicsActionsUnlessOthersAreClearlyFaster) {
  EXPECT_EQ(winner(2, {timer({{actions_of({3}), 0.99}}), always}), actions_of({}));
  EXPECT_EQ(winner(2, {timer({{actions_of({3}), 0.9}}), always}), actions_of({3}));
  EXPECT_NE(actions_of({3}), actions_of({}));
}

TEST_F(Search, PassesOverAFasterKernelThatIsWrong) {
  const Actions wrong = actions_of({3});
  const auto is_right = [&](const Actions& actions) { return actions != wrong; };
  const auto times = timer({{wrong, 0.1}, {actions_of({5}), 0.5}});
  EXPECT_EQ(winner(2, {times, is_right}), actions_of({5}));
  EXPECT_EQ(winner(1, {times, is_right}), actions_of({}));
}

TEST_F(Search, AWiderBeamFollowsAChoiceThatPaysOnlyLater) {
  ASSERT_NE(actions_of({2, 1}), actions_of({2}));
  const auto times = timer({{actions_of({1}), 0.5}, {actions_of({2}), 0.6}, {actions_of({2, 1}), 0.2}});
  EXPECT_EQ(winner(1, {times, always}), actions_of({1}));
  EXPECT_EQ(winner(2, {times, always}), actions_of({2, 1}));
}

}  // namespace
}  // namespace tenet
