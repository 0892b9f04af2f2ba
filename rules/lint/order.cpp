#include "rules/lint/order.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "ir/core/size.h"
#include "rules/language/term_kinds.h"
#include "support/error.h"

namespace tenet::lint {
namespace {

/// How many parameters may be raised for the sake of one step.
constexpr int kMostRaises = 16;
constexpr int64_t kLargestParameter = int64_t{1} << 48;

/// Where the search for one measure starts.
struct Seed {
  int64_t weight;
  std::optional<Op> multiplying;
};

constexpr std::array<Seed, 8> kSeeds = {
    {{1, {}}, {0, {}}, {3, Op::Mul}, {3, Op::Add}, {3, Op::And}, {3, Op::Or}, {3, Op::Min}, {3, Op::Max}}};

/// How far a step is from what is asked of it: first in the coefficients of its variables, then in its
/// constant.
struct Shortfall {
  Wide variables = 0;
  Wide constant = 0;

  auto operator<=>(const Shortfall&) const = default;
};

/// A measure is a polynomial in the measures of a rule's variables. A margin is the difference of two, or
/// nothing if that is too large for a Size.
using Margin = std::optional<Size>;

Shortfall shortfall_of(const Margin& margin) {
  if (!margin) return {Wide{1} << 100, 0};
  Shortfall total{0, -std::min<int64_t>(margin->constant(), 0)};
  for (const Size::Term& term : margin->terms()) total.variables -= std::min<int64_t>(term.coefficient, 0);
  return total;
}

void for_each_node(const Sketch& sketch, const auto& visit) {
  if (sketch.kind == Sketch::Kind::Node) visit(sketch);
  for (const Sketch& operand : sketch.operands) for_each_node(operand, visit);
}

/// Builds one measure. It takes on one demand at a time, and meets it by raising parameters of the step's
/// pattern, then of the patterns of the steps that this upsets. A demand that it cannot meet changes nothing.
class MeasureSearch {
 public:
  enum class Demand : uint8_t { Nothing, NotGrow, Shrink };

  MeasureSearch(std::span<const Step* const> steps, std::span<const Symbol> symbols, Seed seed)
      : steps_(steps),
        demands_(steps.size()),
        roles_(symbols.size()),
        parameters_(symbols.size() * kSlots, 1) {
    // A scalar result is broadcast to the shape of the node that it replaces, at a cost that no step shows.
    const bool broadcasts =
        std::ranges::any_of(steps, [](const Step* step) { return step->instance->rank_classes == 0; });
    for (size_t symbol = 0; symbol < symbols.size(); ++symbol) {
      const Op op = symbols[symbol].op;
      Role& role = roles_[symbol];
      role.commutes = has_flag(op, Commutative);
      role.multiplies = op == seed.multiplying;
      role.is_free = broadcasts && is_broadcast(op);
      parameters_[symbol * kSlots] = role.is_free ? 0 : seed.weight;
      if (is_division(op)) parameters_[symbol * kSlots + 3] = 0;  // a mark is no term, so it need not count
    }
    for (size_t step = 0; step < steps.size(); ++step) {
      for (const size_t symbol : steps[step]->regrouped) roles_[symbol].regroups = true;
      const auto note_maker = [&](const Sketch& node) {
        std::vector<size_t>& makers = roles_[node.id].makers;
        if (makers.empty() || makers.back() != step) makers.push_back(step);
      };
      for_each_node(steps[step]->after, note_maker);
      for (const Sketch& let : steps[step]->lets) for_each_node(let, note_maker);
    }
  }

  bool demand(size_t step, Demand wanted) {
    const Demand earlier = std::exchange(demands_[step], wanted);
    raised_.clear();
    std::vector<size_t> upset{step};
    for (int raises = 0; !upset.empty();) {
      if (is_met(upset.back())) {
        upset.pop_back();
      } else if (raises++ == kMostRaises || !raise_for(upset.back(), upset)) {
        for (const auto& [parameter, history] : raised_) parameters_[parameter] = history.first_value;
        demands_[step] = earlier;
        return false;
      }
    }
    return true;
  }

  /// Checks the measure afresh, so that a fault in the search cannot pass a step.
  bool meets(size_t step, Demand demand) const { return shortfall_of(margin(step, demand)) == Shortfall{}; }

 private:
  /// A symbol's parameters are its weight and then the multiple of each operand.
  static constexpr size_t kSlots = 8;

  struct Role {
    bool commutes = false;       ///< so both operands have one multiple
    bool regroups = false;       ///< so that multiple is 1
    bool multiplies = false;     ///< so it has no parameters
    bool is_free = false;        ///< it adds nothing to its operand
    std::vector<size_t> makers;  ///< the steps whose results hold the symbol
  };

  struct History {
    int64_t first_value;
    size_t raises = 0;
  };

  size_t multiple_of(const Sketch& node, size_t operand) const {
    return node.id * kSlots + 1 + (roles_[node.id].commutes ? 0 : std::min(operand, kSlots - 2));
  }

  /// Adds the monomials of `scale` times the measure of the sketch.
  void add_measure(const Sketch& sketch, const Sizes& lets, int64_t scale,
                   std::vector<Size::Term>& total) const {
    const auto add = [&](const Size& part) {
      std::ranges::move((part * scale).monomials(), std::back_inserter(total));
    };
    const auto scaled = [&](size_t parameter) { return (Size(parameters_[parameter]) * scale).constant(); };
    if (sketch.kind == Sketch::Kind::Let) return add(lets[sketch.id]);
    if (sketch.kind == Sketch::Kind::Leaf) return total.push_back({{}, scale});
    if (sketch.kind == Sketch::Kind::Variable)
      return total.push_back({{Size::Factor{{std::to_string(sketch.id), 0, kMaxElements}}}, scale});
    if (sketch.kind != Sketch::Kind::Node) {
      for (const Sketch& operand : sketch.operands) add_measure(operand, lets, scale, total);
    } else if (roles_[sketch.id].multiplies) {
      add((measure(sketch.operands[0], lets) + 2) * (measure(sketch.operands[1], lets) + 2) - 2);
    } else {
      total.push_back({{}, scaled(sketch.id * kSlots)});
      for (size_t position = 0; position < sketch.operands.size(); ++position)
        add_measure(sketch.operands[position], lets, scaled(multiple_of(sketch, position)), total);
    }
  }

  Size measure(const Sketch& sketch, const Sizes& lets) const {
    std::vector<Size::Term> total;
    add_measure(sketch, lets, 1, total);
    return Size::sum_of(std::move(total));
  }

  /// The demand is met, whatever the variables stand for, if no coefficient of this is negative.
  Margin margin(size_t step, Demand demand) const {
    try {
      Sizes lets;
      for (const Sketch& let : steps_[step]->lets) lets.push_back(measure(let, lets));
      std::vector<Size::Term> total(1, {{}, demand == Demand::Shrink ? -1 : 0});
      add_measure(steps_[step]->before, lets, 1, total);
      add_measure(steps_[step]->after, lets, -1, total);
      return Size::sum_of(std::move(total));
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  bool is_met(size_t step) const { return demands_[step] == Demand::Nothing || meets(step, demands_[step]); }

  std::vector<size_t> parameters_of(const Sketch& pattern) const {
    std::vector<size_t> found;
    const auto add = [&](size_t parameter) {
      if (std::ranges::count(found, parameter) == 0) found.push_back(parameter);
    };
    for_each_node(pattern, [&](const Sketch& node) {
      const Role& role = roles_[node.id];
      if (role.multiplies || role.is_free) return;
      add(node.id * kSlots);
      for (size_t operand = 0; operand < node.operands.size() && !role.regroups; ++operand)
        add(multiple_of(node, operand));
    });
    return found;
  }

  /// By how much the parameter must rise to clear the negative coefficients that it lifts at all.
  int64_t rise_needed(size_t step, size_t parameter, const Size& now) {
    ++parameters_[parameter];
    const Margin next = margin(step, demands_[step]);
    --parameters_[parameter];
    if (!next) return 0;
    const std::vector<Size::Term> raised = next->monomials();
    const bool variables_first = shortfall_of(now).variables > 0;
    Wide rise = 0;
    for (const auto& [factors, coefficient] : now.monomials()) {
      const auto same = std::ranges::find(raised, factors, &Size::Term::factors);
      const Wide slope = Wide{same == raised.end() ? 0 : same->coefficient} - coefficient;
      if (coefficient >= 0 || slope <= 0 || (variables_first && factors.empty())) continue;
      rise = std::max(rise, (slope - 1 - coefficient) / slope);
    }
    return parameters_[parameter] + rise > kLargestParameter ? 0 : static_cast<int64_t>(rise);
  }

  /// Makes the raise that helps the step and upsets the fewest others, which it adds to `upset`.
  bool raise_for(size_t step, std::vector<size_t>& upset) {
    struct Raise {
      size_t cost;
      size_t parameter;
      int64_t rise;
      std::vector<size_t> upset;
    };
    const Margin now = margin(step, demands_[step]);
    if (!now) return false;
    std::optional<Raise> best;
    for (const size_t parameter : parameters_of(steps_[step]->before)) {
      // A parameter that has been raised already is likely to be in a cycle of raises, so it costs more.
      const auto history = raised_.find(parameter);
      Raise raise{history == raised_.end() ? 0 : 4 * history->second.raises, parameter,
                  rise_needed(step, parameter, *now)};
      if (raise.rise == 0) continue;
      parameters_[parameter] += raise.rise;
      const bool helps = shortfall_of(margin(step, demands_[step])) < shortfall_of(now);
      for (const size_t other : roles_[parameter / kSlots].makers) {
        if (!helps || (best && raise.cost >= best->cost)) break;
        if (other == step || is_met(other)) continue;
        raise.upset.push_back(other);
        ++raise.cost;
      }
      parameters_[parameter] -= raise.rise;
      if (helps && (!best || raise.cost < best->cost)) best = std::move(raise);
      if (best && best->cost == 0) break;
    }
    if (!best) return false;
    ++raised_.try_emplace(best->parameter, History{parameters_[best->parameter]}).first->second.raises;
    parameters_[best->parameter] += best->rise;
    upset.insert(upset.end(), best->upset.begin(), best->upset.end());
    return true;
  }

  std::span<const Step* const> steps_;
  std::vector<Demand> demands_;
  std::vector<Role> roles_;  ///< by symbol
  std::vector<int64_t> parameters_;
  std::map<size_t, History> raised_;  ///< for the current demand, by parameter
};

/// What one measure makes of a set of steps, apart from those that it makes smaller.
struct Outcome {
  std::vector<const Step*> growing;
  std::vector<const Step*> level;
};

/// Gives nothing as soon as more than `tolerance` steps grow.
std::optional<Outcome> try_seed(std::span<const Step* const> steps, std::span<const Symbol> symbols,
                                Seed seed, size_t tolerance) {
  using enum MeasureSearch::Demand;
  MeasureSearch search(steps, symbols, seed);
  std::vector<size_t> kept;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (search.demand(step, NotGrow)) kept.push_back(step);
    if (step + 1 - kept.size() > tolerance) return std::nullopt;
  }
  for (const size_t step : kept) search.demand(step, Shrink);

  Outcome outcome;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (!search.meets(step, Shrink))
      (search.meets(step, NotGrow) ? outcome.level : outcome.growing).push_back(steps[step]);
  }
  return outcome.growing.size() > tolerance ? std::nullopt : std::optional(std::move(outcome));
}

/// A measure that makes some step smaller, and lets as few grow as could be managed.
std::optional<Outcome> next_measure(std::span<const Step* const> steps, std::span<const Symbol> symbols) {
  const auto makes_progress = [&](const std::optional<Outcome>& outcome) {
    return outcome && outcome->growing.size() + outcome->level.size() < steps.size();
  };
  bool all_can_stay_level = false;
  for (const Seed seed : kSeeds) {
    std::optional<Outcome> outcome = try_seed(steps, symbols, seed, 0);
    if (makes_progress(outcome)) return outcome;
    all_can_stay_level |= outcome.has_value();
  }
  if (all_can_stay_level) return std::nullopt;
  std::optional<Outcome> best;
  for (const Seed seed : kSeeds) {
    std::optional<Outcome> outcome =
        try_seed(steps, symbols, seed, best ? best->growing.size() - 1 : steps.size());
    if (outcome) best = std::move(outcome);
  }
  return best;
}

}  // namespace

std::vector<const Step*> unordered_steps(std::vector<const Step*> steps, std::span<const Symbol> symbols) {
  std::vector<const Step*> unordered;
  while (!steps.empty()) {
    std::optional<Outcome> outcome = next_measure(steps, symbols);
    if (!outcome || outcome->level.size() == steps.size()) break;
    unordered.insert(unordered.end(), outcome->growing.begin(), outcome->growing.end());
    steps = std::move(outcome->level);
  }
  unordered.insert(unordered.end(), steps.begin(), steps.end());
  return unordered;
}

}  // namespace tenet::lint
