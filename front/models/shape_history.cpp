#include "front/models/shape_history.h"

#include <algorithm>
#include <bit>
#include <set>

namespace tenet {
namespace {

constexpr int64_t kRoomToGrow = 4;
/// A first axis is usually a batch, and a later one a length that starts short and grows.
constexpr int64_t kLeastFirstBound = 16;
constexpr int64_t kLeastLaterBound = 512;

/// Address space is reserved for the bounds, and a GPU takes memory for them, so only a tensor that stays
/// this small gets the later one.
constexpr int64_t kMostSpreadElements = 1 << 21;

int64_t bound_for(const Array& input, size_t axis, int64_t length) {
  const auto roomy = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length * kRoomToGrow)));
  const bool is_small = input.size() / input.shape()[axis] * kLeastLaterBound <= kMostSpreadElements;
  return std::clamp(roomy, axis == 0 ? kLeastFirstBound : is_small ? kLeastLaterBound : 1, kMaxElements);
}

}  // namespace

InputTypes ShapeHistory::widened(const Bindings& bindings) {
  std::set<std::string> taken = {""};
  for (const auto& [name, array] : bindings.inputs) taken.insert(name);
  for (const SizeVar& range : bindings.ranges) taken.insert(range.name);

  // Axes that have one name and one length share a variable.
  std::map<std::pair<std::string, int64_t>, Size> variables;
  InputTypes types;
  for (const InputSpec& spec : specs_) {
    const auto given = bindings.inputs.find(spec.name);
    if (given == bindings.inputs.end()) continue;
    const Shape& shape = given->second.shape();
    if (spec.shape && spec.shape->size() != shape.size()) continue;
    Sizes sizes = sizes_of(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Dimension declared = spec.shape ? (*spec.shape)[axis] : Dimension("");
      const auto* name = std::get_if<std::string>(&declared);
      if (name == nullptr || bindings.dimensions.contains(*name) ||
          std::ranges::count(bindings.ranges, *name, &SizeVar::name) != 0)
        continue;
      const int64_t length = shape[axis];
      Lengths& seen = seen_.try_emplace({spec.name, axis}, length, length).first->second;
      seen = {std::min(seen.least, length), std::max(seen.greatest, length)};
      // An axis of 0 or 1 may broadcast, or be squeezed, and a decoder's one token wants other tiles.
      if (seen.least == seen.greatest || length < 2) continue;
      Size& variable = variables[{*name, length}];
      if (variable.is_fixed()) {
        std::string own = *name;
        for (int copy = 1; !taken.insert(own).second; ++copy)
          own = fmt::format("{}{}", name->empty() ? "size" : *name, copy);
        variable = Size(SizeVar{own, 2, bound_for(given->second, axis, seen.greatest)});
      }
      sizes[axis] = variable;
    }
    if (!all_fixed(sizes)) types.emplace(spec.name, TensorType::of_sizes(given->second.dtype(), sizes));
  }
  return types;
}

}  // namespace tenet
