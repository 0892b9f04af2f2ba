#include "passes/opt/heuristics/search.h"

#include "passes/opt/optimize.h"

namespace tenet {
namespace {

/// Below this, the clock and the threads' start vary by more than kernels do.
constexpr double kLeastSeconds = 20e-6;
constexpr double kLeastGain = 1.02;
constexpr int kFinalRounds = 3;

struct Candidate {
  Picks picks;
  std::vector<size_t> offered;
  std::vector<Action> actions;
  double seconds = 0;
};

/// The least of many noisy times is too low, so the finalists are timed afresh, in turns.
void time_again(std::vector<Candidate>& finalists, const Trials& trials) {
  for (int round = 0; round < kFinalRounds; ++round) {
    for (Candidate& finalist : finalists) {
      const double seconds = trials.seconds(finalist.actions);
      finalist.seconds = round == 0 ? seconds : std::min(finalist.seconds, seconds);
    }
  }
}

}  // namespace

Picks search_actions(UOp kernel, const std::vector<bool>& constant, int width, const Trials& trials,
                     PassContext& context) {
  const auto candidate_of = [&](Picks picks) {
    KernelEditor editor(kernel, context);
    Decisions decisions(picks);
    apply_decisions(editor, constant, decisions);
    return Candidate{std::move(picks), decisions.offered(), editor.applied()};
  };
  Candidate plain = candidate_of({});
  if (plain.offered.empty()) return {};
  plain.seconds = trials.seconds(plain.actions);
  if (plain.seconds < kLeastSeconds) return {};

  std::vector<Candidate> beam{plain};
  std::vector<std::vector<Action>> tried{plain.actions};
  for (size_t choice = 0;; ++choice) {
    std::vector<Candidate> open = beam;
    std::erase_if(open, [&](const Candidate& parent) { return parent.offered.size() <= choice; });
    if (open.empty()) break;
    for (Candidate& parent : open) {
      parent.picks.resize(choice + 1);
      while (++parent.picks[choice] < parent.offered[choice]) {
        Candidate child = candidate_of(parent.picks);
        if (std::ranges::count(tried, child.actions) > 0) continue;
        child.seconds = trials.seconds(tried.emplace_back(child.actions));
        beam.push_back(std::move(child));
      }
    }
    std::ranges::stable_sort(beam, {}, &Candidate::seconds);
    beam.resize(std::min<size_t>(beam.size(), width));
  }

  std::erase_if(beam, [](const Candidate& finalist) { return finalist.picks.empty(); });
  if (beam.empty()) return {};
  beam.push_back(plain);
  time_again(beam, trials);
  const double bar = beam.back().seconds / kLeastGain;
  std::ranges::stable_sort(beam, {}, &Candidate::seconds);
  const auto winner = std::ranges::find_if(beam, [&](const Candidate& finalist) {
    return finalist.seconds < bar && trials.is_right(finalist.actions);
  });
  return winner == beam.end() ? Picks() : winner->picks;
}

}  // namespace tenet
