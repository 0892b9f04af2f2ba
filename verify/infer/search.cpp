#include "verify/infer/search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

namespace tenet::infer {
namespace {

/// A unit of cost is worth this share of the examples that a conjunction admits.
constexpr double kPriceOfCost = 0.04;
/// How many ways each step may go, by the number of conditions sought.
constexpr std::array<size_t, 6> kWidths = {0, 0, SIZE_MAX, 32, 10, 5};
constexpr size_t kPivotsTried = 16;

using Options = std::vector<const Option*>;

Bits shared(Bits a, const Bits& b) {
  a &= b;
  return a;
}

/// As `shared(a, b).count()`, without the copy.
size_t count_shared(const Bits& a, const Bits& b) {
  return std::transform_reduce(a.getData().begin(), a.getData().end(), b.getData().begin(), size_t{0},
                               std::plus(),
                               [](uintptr_t x, uintptr_t y) -> size_t { return std::popcount(x & y); });
}

double score_of(size_t admitted, int cost) {
  return static_cast<double>(admitted) * std::exp(-kPriceOfCost * cost);
}

/// Of options that admit the same examples, keeps the cheapest.
Options distinct(std::span<const Option> all) {
  Options options;
  for (const Option& option : all) options.push_back(&option);
  std::ranges::stable_sort(options, {}, &Option::cost);
  std::set<std::pair<std::vector<uintptr_t>, std::vector<uintptr_t>>> seen;
  std::erase_if(options, [&](const Option* option) {
    return !seen.emplace(option->holding->getData().vec(), option->failing->getData().vec()).second;
  });
  return options;
}

/// Branch and bound. Some condition must shut out each failing example, so a step picks one such example
/// and tries the conditions that do.
class Searcher {
 public:
  explicit Searcher(const Search& search) : search_(search) {}

  Conjunction run() {
    const Options options = distinct(search_.options);
    if (options.empty()) return {};
    all_failing_ = Bits(options[0]->failing->size(), true);
    for (length_ = 1; length_ <= std::min(search_.most_conditions, kWidths.size() - 1); ++length_) {
      extend(options, search_.wanted, all_failing_, 0);
    }
    return best_;
  }

 private:
  struct Step {
    const Option* option;
    double promise;
  };

  void extend(const Options& options, const Bits& holding, const Bits& failing, int cost) {
    if (chosen_.size() + 1 == length_) {
      for (const Option* option : options) {
        if (!failing.anyCommon(*option->failing)) finish_with(*option, holding, cost);
      }
      return;
    }
    const std::vector<Step> steps = steps_from(options, holding, failing, cost);
    const size_t pivot = hardest_to_shut_out(steps, failing);
    Options rest;
    for (const Step& step : steps) rest.push_back(step.option);
    size_t width = kWidths[length_];
    for (const auto& [option, promise] : steps) {
      if ((*option->failing)[pivot]) continue;
      if (width-- == 0) break;
      std::erase(rest, option);
      chosen_.push_back(option);
      extend(rest, shared(holding, *option->holding), shared(failing, *option->failing), cost + option->cost);
      chosen_.pop_back();
    }
  }

  /// The options that make progress, do not finish, and may yet beat the best; most promising first.
  std::vector<Step> steps_from(const Options& options, const Bits& holding, const Bits& failing,
                               int cost) const {
    const auto purity = [](size_t good, size_t bad) {
      return std::log(static_cast<double>(good) / static_cast<double>(good + bad));
    };
    const size_t held = holding.count();
    const size_t failed = failing.count();
    std::vector<Step> steps;
    for (const Option* option : options) {
      const size_t good = count_shared(holding, *option->holding);
      const double most = score_of(good, cost + option->cost);
      if (most <= best_score_) continue;
      const size_t bad = count_shared(failing, *option->failing);
      if (bad != 0 && bad != failed)
        steps.push_back({option, most * (purity(good, bad) - purity(held, failed))});
    }
    std::ranges::stable_sort(steps, std::greater(), &Step::promise);
    return steps;
  }

  static size_t hardest_to_shut_out(std::span<const Step> steps, const Bits& failing) {
    const size_t stride = failing.count() / kPivotsTried + 1;
    std::pair<ptrdiff_t, size_t> hardest = {PTRDIFF_MAX, 0};
    for (size_t met = 0; const size_t example : failing.set_bits()) {
      if (met++ % stride != 0) continue;
      const auto shuts_out = [&](const Step& step) { return !(*step.option->failing)[example]; };
      hardest = std::min(hardest, {std::ranges::count_if(steps, shuts_out), example});
    }
    return hardest.second;
  }

  void finish_with(const Option& last, const Bits& holding, int cost) {
    const double score = score_of(count_shared(holding, *last.holding), cost + last.cost);
    if (score <= best_score_) return;
    Conjunction conjunction = {last.condition};
    for (const Option* option : chosen_) {
      if (can_drop(option, last)) return;
      conjunction.push_back(option->condition);
    }
    std::ranges::sort(conjunction);
    if (!search_.is_acceptable(conjunction, shared(holding, *last.holding))) return;
    best_ = std::move(conjunction);
    best_score_ = score;
  }

  bool can_drop(const Option* dropped, const Option& last) const {
    Bits failing = all_failing_;
    for (const Option* option : chosen_) {
      if (option != dropped) failing &= *option->failing;
    }
    return !failing.anyCommon(*last.failing);
  }

  const Search& search_;
  Bits all_failing_;
  size_t length_ = 0;
  Options chosen_;
  Conjunction best_;
  double best_score_ = 0;
};

}  // namespace

Conjunction best_conjunction(const Search& search) { return Searcher(search).run(); }

}  // namespace tenet::infer
