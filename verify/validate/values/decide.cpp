#include "verify/validate/values/decide.h"

#include <algorithm>

#include "verify/validate/values/comparer.h"
#include "verify/validate/values/sample.h"

namespace tenet::values {
namespace {

constexpr uint64_t kSamples = 48;
/// In terms evaluated, over all samples.
constexpr int64_t kFuel = 8'000'000;
constexpr size_t kMostElementsCompared = 64;

/// Runs `step`, and gives the reason if it gives up.
std::optional<std::string> giving_up(const std::function<void()>& step) {
  try {
    step();
  } catch (const GaveUp& reason) {
    return reason.what();
  } catch (const IndexOverflow& reason) {
    return reason.what();
  }
  return std::nullopt;
}

/// The first samples are where the proof failed, the next at the ends of each input, and the rest at random.
Point point_for(const Reader& reader, const std::vector<Point>& suspects, uint64_t sample) {
  const size_t turn = sample / 3;
  Point point;
  for (const auto& [node, symbol] : reader.inputs()) {
    const auto [lo, hi] = symbol->bounds;
    const Wide any = lo + (hash_combine(hash_combine(sample + 1, symbol->id), 0) >> 8) % (hi - lo + 1);
    point[symbol] = static_cast<int64_t>(turn == suspects.size()       ? hi
                                         : turn == suspects.size() + 1 ? lo
                                                                       : any);
    if (turn < suspects.size() && suspects[turn].contains(symbol)) point[symbol] = suspects[turn].at(symbol);
  }
  return point;
}

std::optional<std::string> difference_of_effects(Sample& sample, const Goal& goal, const Point& point) {
  const Sample::Trace left = sample.trace(goal.left, point);
  const Sample::Trace right = sample.trace(goal.right, point);
  for (const auto& [indices, stored] : right) {
    if (!left.contains(indices))
      return fmt::format("element {} is stored, and should not be", to_string(indices));
  }
  for (const auto& [indices, stored] : left) {
    if (!right.contains(indices)) return fmt::format("element {} is no longer stored", to_string(indices));
  }
  // An odd stride visits every column of a row in turn, and tails are at the end.
  const size_t stride = left.size() / kMostElementsCompared | 1;
  size_t remaining = left.size();
  for (const auto& [indices, stored] : left) {
    if (--remaining % stride != 0) continue;
    const Span expected = sample.value(stored.value, stored.point);
    const Span found = sample.value(right.at(indices).value, right.at(indices).point);
    if (sample.differ(expected, found))
      return fmt::format("element {} is {}, and should be {}", to_string(indices), found, expected);
  }
  return std::nullopt;
}

std::optional<std::string> difference(Sample& sample, const Goal& goal, const Point& point) {
  if (sample.value(goal.given, point).lo.bits() == 0) return std::nullopt;
  if (goal.left->dtype == DType::Void) return difference_of_effects(sample, goal, point);
  const Span left = sample.value(goal.left, point);
  const Span right = sample.value(goal.right, point);
  if (!sample.differ(left, right)) return std::nullopt;
  return fmt::format("the values are {} and {}", left, right);
}

/// As in " at r3 = 7, n = 2".
std::string inputs_at(const Reader& reader, const Point& point) {
  std::string text;
  for (const auto& [node, symbol] : reader.inputs()) {
    const std::string name =
        node.op() == Op::Var ? node.arg_as<VarArg>().name : fmt::format("r{}", range_id(node));
    text += fmt::format("{} {} = {}", text.empty() ? " at" : ",", name,
                        point.contains(symbol) ? point.at(symbol) : symbol->bounds.hi);
  }
  return text;
}

}  // namespace

ValueRuling decide(Reader& reader, const std::function<Goal()>& state, Licences licences,
                   std::vector<std::string>* scripts, const Deadline* deadline) {
  Goal goal{};
  if (const auto reason = giving_up([&] { goal = state(); })) return {Ruling::unknown(*reason)};
  if (goal.left->dtype != goal.right->dtype) {
    return {Ruling::refuted(fmt::format("the types are {} and {}", goal.left->dtype, goal.right->dtype))};
  }
  if (goal.given == nullptr) goal.given = reader.terms().truth(true);

  Comparer comparer(reader, licences, scripts != nullptr, deadline);
  bool proved = false;
  const auto reason = giving_up([&] { proved = comparer.prove(goal.left, goal.right, goal.given); });
  if (proved && scripts != nullptr) std::ranges::copy(comparer.scripts(), std::back_inserter(*scripts));
  if (proved) return {Ruling(), comparer.reductions()};

  const std::string obstacle = reason.value_or(comparer.obstacle());
  int64_t fuel = deadline != nullptr && deadline->has_passed() ? 0 : kFuel;
  for (uint64_t number = 0; number < kSamples && fuel > 0; ++number) {
    Sample sample(reader, licences, number, fuel);
    const Point point = point_for(reader, comparer.suspects(), number);
    std::optional<std::string> found;
    giving_up([&] { found = difference(sample, goal, point); });
    if (found) return {Ruling::refuted(fmt::format("{}{} ({})", *found, inputs_at(reader, point), obstacle))};
  }
  if (comparer.suspects().empty()) return {Ruling::unknown(obstacle)};
  return {Ruling::unknown(obstacle + inputs_at(reader, point_for(reader, comparer.suspects(), 0)))};
}

ValueRuling same_value(UOp left, UOp right, UOp assumption, Licences licences,
                       std::vector<std::string>* scripts, const Deadline* deadline) {
  const auto has_no_trips = [](UOp side) {
    return std::ranges::count(side.free_ranges(), 0, &UOp::extent) > 0;
  };
  if (has_no_trips(left) || has_no_trips(right)) return {};
  Reader reader;
  const auto state = [&] {
    return Goal{reader.read(left, 0), reader.read(right, 0), reader.read(assumption, 0)};
  };
  return decide(reader, state, licences, scripts, deadline);
}

}  // namespace tenet::values
