#include "front/onnx/data_sizes.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/core/symbolic.h"
#include "ir/program/specialize.h"

namespace tenet::onnx {
namespace {

/// Buffers are laid out for their bounds, so a larger limit gives way to a bound near the example.
constexpr int64_t kLargestKeptLimit = 1 << 14;
constexpr int64_t kRoomToGrow = 4;
constexpr int64_t kLeastLengthBound = 4096;
constexpr int64_t kLeastBound = 16;
/// Each step imports the model again.
constexpr int kMostNarrowings = 48;

bool names(const Size& size, const std::string& name) {
  return std::ranges::count(size.variables(), name, &SizeVar::name) != 0;
}

}  // namespace

std::optional<DataSizes::Found> DataSizes::size_for(UOp count, const std::string& stem, const Limit& limit) {
  for (const size_t position : open_) {
    if (all_[position].count == count) return all_[position].found;
  }
  std::string name = stem;
  for (int copy = 2; std::ranges::count(all_, name, &Definition::name) != 0; ++copy)
    name = fmt::format("{} ({})", stem, copy);
  all_.push_back({name, count});

  const auto is_in_scope = [&](const SizeVar& x) {
    const size_t position = std::ranges::find(all_, x.name, &Definition::name) - all_.begin();
    return position + 1 >= all_.size() || std::ranges::count(open_, position) != 0;
  };
  const auto narrowed = choices_.narrowed.find(name);
  const bool is_narrowed =
      narrowed != choices_.narrowed.end() && std::ranges::all_of(narrowed->second.variables(), is_in_scope);
  const std::optional<Size> size = is_narrowed ? narrowed->second : first_choice(name, limit);
  if (!size) return std::nullopt;
  const bool is_certain = limit.most && *size == size_between(name, 0, *limit.most);
  const Assumption assumes = is_certain                           ? Assumption::None
                             : is_narrowed || !names(*size, name) ? Assumption::Value
                                                                  : Assumption::Bounds;
  open_.push_back(all_.size() - 1);
  return all_.back().found = {*size, assumes};
}

std::optional<Size> DataSizes::first_choice(const std::string& name, const Limit& limit) {
  if (limit.most && *limit.most <= kLargestKeptLimit) return size_between(name, 0, *limit.most);
  const std::optional<int64_t> example = example_of(name);
  if (!example && limit.most) return size_between(name, 0, *limit.most);
  if (!example && !(guesses_bounds_ && limit.is_length)) return std::nullopt;
  // Such a value is no size, but means something to its operator.
  if (example && (*example < 0 || *example > INT32_MAX)) return *example;
  const auto roomy =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(example.value_or(0) * kRoomToGrow)));
  const int64_t bound = std::max(roomy, limit.is_length || limit.most ? kLeastLengthBound : kLeastBound);
  return size_between(name, 0, std::min(bound, limit.most.value_or(bound)));
}

ComputedSizes DataSizes::above(size_t depth) const {
  ComputedSizes sizes;
  for (const size_t position : std::span(open_).subspan(depth)) {
    const auto& [name, count, found] = all_[position];
    for (const SizeVar& x : found.size.variables()) {
      if (x.name == name) sizes.add(make_measure(x, count));
    }
  }
  return sizes;
}

std::optional<SizeVar> DataSizes::latest_in(const SizeNeed& need) const {
  std::vector<SizeVar> variables = need.left.variables();
  std::ranges::copy(need.right.variables(), std::back_inserter(variables));
  for (const Definition& definition : std::views::reverse(all_)) {
    const auto found = std::ranges::find(variables, definition.name, &SizeVar::name);
    if (found != variables.end()) return *found;
  }
  return std::nullopt;
}

bool DataSizes::narrow(const SizeNeed& need) {
  const SizeVar x = latest_in(need).value();
  if (++choices_.steps > kMostNarrowings) return false;
  try {
    std::optional<Size> value = meeting(need, x);
    if (!value || *value == Size(x)) value = example_of(x.name);
    if (!value) return false;
    const auto own = std::ranges::find(all_, x.name, &Definition::name);
    choices_.narrowed[x.name] = with_value(own->found.size, x, *value);
    // Those were chosen in terms of the sizes as they were.
    for (const Definition& later : std::span(own + 1, all_.end())) choices_.narrowed.erase(later.name);
    return true;
  } catch (const InputError&) {
    return false;  // its sizes are too large to work with
  }
}

/// What can stand for `x` so that the need is met, on the given inputs too.
std::optional<Size> DataSizes::meeting(const SizeNeed& need, const SizeVar& x) {
  if (need.relation == SizeNeed::Fixed) return std::nullopt;
  Size gap = need.right - need.left;
  const std::optional<SizeValues> values = examples_of(gap.variables());
  if (need.relation == SizeNeed::Ordered && values && gap.at(*values) < 0) gap = gap * -1 - 1;
  const int64_t example = values ? gap.at(*values) : 0;
  const Size rest = with_value(gap, x, 0);
  const Size slope = with_value(gap, x, 1) - rest;
  if (gap != rest + slope * Size(x) || slope == 0) return std::nullopt;

  if (need.relation == SizeNeed::Equal) {
    const std::optional<Size> value = (rest * -1).divided_by(slope);
    return example == 0 && value ? std::optional(larger(*value, 0)) : std::nullopt;
  }
  if (example < 0 || !slope.is_fixed()) return std::nullopt;
  const bool is_least = slope.constant() > 0;
  const Size end =
      larger(is_least ? ceil_quotient(rest * -1, slope.constant()) : floor_quotient(rest, slope * -1), 0);
  if (!end.is_fixed()) return is_least ? larger(Size(x), end) : smaller(Size(x), end);
  const int64_t bound = end.constant();
  return is_least ? size_between(x.name, bound, std::max(bound, x.greatest))
                  : size_between(x.name, std::min(bound, x.least), bound);
}

std::optional<SizeValues> DataSizes::examples_of(std::span<const SizeVar> variables) {
  SizeValues values;
  for (const SizeVar& x : variables) {
    const bool is_computed = std::ranges::count(all_, x.name, &Definition::name) != 0;
    const std::optional<int64_t> value = is_computed ? example_of(x.name) : domain_.example_of(Size(x));
    if (!value) return std::nullopt;
    values.emplace(x.name, std::clamp(*value, x.least, x.greatest));
  }
  return values;
}

std::optional<int64_t> DataSizes::example_of(const std::string& name) {
  if (const auto found = choices_.examples.find(name); found != choices_.examples.end()) return found->second;
  const UOp count = std::ranges::find(all_, name, &Definition::name)->count;
  std::optional<int64_t> example;
  if (const std::optional<SizeValues> values =
          known_.has_inputs_of(count) ? examples_of(size_variables(count)) : std::nullopt) {
    const UOp fixed = specialize(count.graph(), count, *values);
    example = static_cast<int64_t>(known_.computed(fixed).at(0).as_int());
  }
  return choices_.examples[name] = example;
}

}  // namespace tenet::onnx
