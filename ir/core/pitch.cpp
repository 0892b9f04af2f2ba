#include "ir/core/pitch.h"

#include <algorithm>

namespace tenet {
namespace {

constexpr std::string_view kPitchPrefix = "pitch of ";

}  // namespace

SizeVar pitch_of(const Size& size) {
  // A dim may be called `past + 1`, so only quotes keep the names of two sizes apart.
  const auto quoted = [](std::string_view name) { return fmt::format("{:?}", name); };
  return {fmt::format("{}{}", kPitchPrefix, spelt(size, quoted)), std::max<int64_t>(size.least(), 0),
          size.greatest()};
}

bool is_pitch(std::string_view variable) { return variable.starts_with(kPitchPrefix); }

std::vector<AxisGroup> axis_groups(UOp buffer) {
  const Sizes sizes = buffer.sizes();
  std::vector<AxisGroup> groups;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t bound = buffer.shape()[axis];
    if (std::max<int64_t>(sizes[axis].least(), 0) < bound) {
      groups.push_back({axis, axis + 1, sizes[axis], 1});
    } else if (!groups.empty()) {
      groups.back().end = axis + 1;
      groups.back().inner *= bound;
    } else if (bound != 1) {
      groups.push_back({axis, axis + 1, bound, 1});
    }
  }
  return groups;
}

Sizes pitched_sizes(UOp buffer) {
  if (!buffer.is_symbolic()) return {};
  const std::vector<AxisGroup> groups = axis_groups(buffer);
  Sizes sizes;
  for (size_t i = 1; i < groups.size(); ++i) sizes.push_back(groups[i].size);
  return sizes;
}

}  // namespace tenet
