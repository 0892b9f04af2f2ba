#include "backends/runtime/live_layout.h"

#include <algorithm>
#include <set>

#include "ir/eval/arithmetic.h"

namespace tenet {

LiveLayout::LiveLayout(const Image& image, const Binder& binder) : variables_(binder.variables()) {
  if (variables_.empty()) return;
  for (const auto& [variable, value] : image.pitches) {
    variables_.push_back(variable);
    pitches_.push_back(value);
  }
  values_.resize(variables_.size());
  for (size_t slot = 0; slot < image.slots.size(); ++slot) {
    // An empty buffer has no order among the others.
    const auto& [kind, offset, bytes, live_bytes] = image.slots[slot];
    if (kind == Slot::Kind::Arena && bytes > 0) places_.push_back({slot, live_bytes});
  }
  std::ranges::stable_sort(places_, {}, [&](const Place& place) { return image.slots[place.slot].number; });
  stack_places(image);
}

// Each buffer is tied to its neighbours among those that are live when it is first written. A chain of such
// ties then joins any two buffers that are ever live together.
void LiveLayout::stack_places(const Image& image) {
  std::unordered_map<size_t, size_t> place_of;
  for (const Place& place : places_) place_of.emplace(place.slot, place_of.size());
  const auto places_in = [&](const Launch& launch) {
    std::vector<size_t> taken;
    for (const size_t slot : launch.arguments) {
      if (place_of.contains(slot)) taken.push_back(place_of.at(slot));
    }
    return taken;
  };
  std::vector<size_t> uses_left(places_.size());
  for (const Launch& launch : image.every_run) {
    for (const size_t place : places_in(launch)) ++uses_left[place];
  }
  std::set<size_t> live;
  for (const Launch& launch : image.every_run) {
    const std::vector<size_t> taken = places_in(launch);
    for (const size_t place : taken) {
      const auto [at, is_new] = live.insert(place);
      if (!is_new) continue;
      if (at != live.begin()) places_[place].beneath.push_back(*std::prev(at));
      if (std::next(at) != live.end()) places_[*std::next(at)].beneath.push_back(place);
    }
    for (const size_t place : taken) {
      if (--uses_left[place] == 0) live.erase(place);
    }
  }
}

void LiveLayout::update(const Binder& binder) {
  const std::span<const int64_t> sizes = binder.values();
  auto next = std::ranges::copy(sizes, values_.begin()).out;
  for (const Formula& pitch : pitches_) *next++ = pitch.at(sizes);
  for (Place& place : places_) {
    place.start = 0;
    for (const size_t other : place.beneath) place.start = std::max(place.start, places_[other].end);
    place.end = place.start + round_up(place.bytes.at(sizes), int64_t{Array::kAlignment});
  }
}

}  // namespace tenet
