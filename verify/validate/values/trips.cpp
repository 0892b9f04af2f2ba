#include "verify/validate/values/trips.h"

#include <algorithm>
#include <ranges>

namespace tenet::values {
namespace {

constexpr size_t kMostGroupings = 48;
constexpr size_t kMostPermutedLoops = 5;

using Positions = std::vector<size_t>;

int64_t trips_of(const Part& part, std::span<const size_t> positions) {
  Wide trips = 1;
  for (const size_t position : positions) {
    trips *= part.loops[position].extent;
    if (trips > Wide{1} << 60) throw GaveUp("a loop nest has too many trips");
  }
  return static_cast<int64_t>(trips);
}

/// The loops that do not have exactly one trip.
Positions real_loops(const Part& part) {
  Positions positions;
  for (size_t i = 0; i < part.loops.size(); ++i) {
    if (part.loops[i].extent != 1) positions.push_back(i);
  }
  return positions;
}

const Loop* loop_with_id(const Part& part, int64_t id) {
  const auto found = std::ranges::find(part.loops, id, &Loop::id);
  return found == part.loops.end() ? nullptr : &*found;
}

/// Loops with one id belong together, and a loop that only one side has goes with the one before it.
Grouping grouped_by_id(const Part& left, const Part& right) {
  Grouping groups(1);
  std::map<int64_t, size_t> group_of;
  const auto place = [&](const Part& own, const Part& other, Positions Group::* side) {
    size_t current = 0;
    for (size_t i = 0; i < own.loops.size(); ++i) {
      if (loop_with_id(other, own.loops[i].id) != nullptr) {
        current = group_of.try_emplace(own.loops[i].id, groups.size()).first->second;
        groups.resize(std::max(groups.size(), current + 1));
      }
      if (own.loops[i].extent != 1) (groups[current].*side).push_back(i);
    }
  };
  place(left, right, &Group::left);
  place(right, left, &Group::right);
  std::erase(groups, Group());
  return groups;
}

/// Cuts two lists of loops into runs of about the same number of trips.
class RunFinder {
 public:
  RunFinder(const Part& left, const Part& right, std::vector<Grouping>& found)
      : left_(left), right_(right), found_(found) {}

  /// It recurses once for each run. With `pads`, a run may be up to twice as long as its partner.
  void extend(std::span<const size_t> left, std::span<const size_t> right, bool pads) {
    if (left.empty() && right.empty() && std::ranges::count(found_, runs_) == 0) found_.push_back(runs_);
    for (size_t i = 1; i <= left.size(); ++i) {
      for (size_t j = 1; j <= right.size() && found_.size() < kMostGroupings; ++j) {
        const int64_t a = trips_of(left_, left.first(i));
        const int64_t b = trips_of(right_, right.first(j));
        const bool is_padded = pads && (i == 1 || j == 1) && std::max(a, b) <= 2 * std::min(a, b);
        if (a != b && !is_padded) continue;
        runs_.push_back({{left.begin(), left.begin() + i}, {right.begin(), right.begin() + j}});
        extend(left.subspan(i), right.subspan(j), pads);
        runs_.pop_back();
        if (a == b) return;
      }
    }
  }

 private:
  const Part& left_;
  const Part& right_;
  std::vector<Grouping>& found_;
  Grouping runs_;
};

Term row_major(Terms& terms, const Part& part, const TermMap& counters) {
  Term position = terms.index(0);
  for (const size_t i : real_loops(part))
    position = terms.with_digit(position, part.loops[i].extent, counters.at(part.loops[i].counter));
  return position;
}

/// Any position up to `count` or a little beyond, as new symbols for the digits that these loops give it.
Term any_position(Terms& terms, const Part& part, std::span<const size_t> loops, int64_t count) {
  const std::span<const size_t> inner = loops.subspan(loops.empty() ? 0 : 1);
  Term position = terms.symbol(0, (count - 1) / trips_of(part, inner));
  for (const size_t i : inner)
    position = terms.with_digit(position, part.loops[i].extent, terms.symbol(0, part.loops[i].extent - 1));
  return position;
}

/// Gives the counters their values at this position, and says whether there is such a trip.
Term set_counters(Terms& terms, const Part& part, std::span<const size_t> loops, Term position,
                  TermMap& counters) {
  for (size_t k = 0; k < loops.size(); ++k) {
    const Loop& loop = part.loops[loops[k]];
    const Term high = terms.apply(Op::FloorDiv, position, terms.index(trips_of(part, loops.subspan(k + 1))));
    counters[loop.counter] = k == 0 ? high : terms.apply(Op::FloorMod, high, terms.index(loop.extent));
  }
  return terms.less(position, terms.index(trips_of(part, loops)));
}

Part slice(Terms& terms, Part part, size_t axis, int64_t start, int64_t extent) {
  Loop& loop = part.loops[axis];
  const Term counter = terms.symbol(0, extent - 1);
  part.body =
      terms.substitute(part.body, {{loop.counter, terms.apply(Op::Add, counter, terms.index(start))}});
  loop = {loop.id, extent, counter};
  return part;
}

/// Cuts from `whole` a first piece that is the same as `piece`, and leaves the rest in its place.
bool take_piece(Terms& terms, Part& whole, const Part& piece, bool whole_is_left, const PartTests& tests) {
  const Positions real = real_loops(whole);
  Positions axes = real;
  std::ranges::stable_partition(axes, [&](size_t axis) {
    const Loop* twin = loop_with_id(piece, whole.loops[axis].id);
    return twin != nullptr && twin->extent < whole.loops[axis].extent;
  });
  for (const size_t axis : axes) {
    const int64_t extent = whole.loops[axis].extent;
    const int64_t stride = whole.trips() / extent;
    if (piece.trips() % stride != 0) continue;
    const int64_t taken = piece.trips() / stride;
    const Part first = slice(terms, whole, axis, 0, taken);
    const Part rest = slice(terms, whole, axis, taken, extent - taken);
    if (axis != real.front() && !tests.may_separate(first, rest)) continue;
    if (whole_is_left ? tests.are_same(first, piece) : tests.are_same(piece, first)) {
      whole = rest;
      return true;
    }
  }
  return false;
}

/// Removes the first Part of the left and Part `k` of the right, or one of them and a piece of the other.
bool take_pair(Terms& terms, Parts& left, Parts& right, size_t k, const PartTests& tests) {
  const int64_t surplus = left.size() == right.size() ? 0 : left[0].trips() - right[k].trips();
  const bool cuts_left = surplus > 0 && take_piece(terms, left[0], right[k], true, tests);
  const bool cuts_right = surplus < 0 && take_piece(terms, right[k], left[0], false, tests);
  if (!cuts_left && !cuts_right && !tests.are_same(left[0], right[k])) return false;
  if (!cuts_left) left.erase(left.begin());
  if (!cuts_right) right.erase(right.begin() + k);
  return true;
}

}  // namespace

int64_t Part::trips() const { return trips_of(*this, real_loops(*this)); }

bool keeps_order(const Grouping& grouping) {
  Group all;
  for (const Group& group : grouping) {
    std::ranges::copy(group.left, std::back_inserter(all.left));
    std::ranges::copy(group.right, std::back_inserter(all.right));
  }
  return std::ranges::is_sorted(all.left) && std::ranges::is_sorted(all.right);
}

std::vector<Grouping> groupings(const Part& left, const Part& right, bool may_permute) {
  std::vector<Grouping> found;
  const auto add = [&](const Grouping& grouping) {
    if ((may_permute || keeps_order(grouping)) && std::ranges::count(found, grouping) == 0)
      found.push_back(grouping);
  };
  // Ids say little once a pass has renumbered the loops, and that leaves their extents as they were.
  const bool same_ids = std::ranges::is_permutation(left.loops, right.loops, {}, &Loop::id, &Loop::id);
  const bool same_extents = std::ranges::equal(left.loops, right.loops, {}, &Loop::extent, &Loop::extent);
  if (same_ids || !same_extents) add(grouped_by_id(left, right));

  Positions ours = real_loops(left);
  Positions theirs = real_loops(right);
  RunFinder runs(left, right, found);
  for (const bool pads : {false, true}) {
    runs.extend(ours, theirs, pads);
    if (!may_permute) continue;
    // The side with more loops holds the pieces of the other's.
    Positions& shuffled = ours.size() > theirs.size() ? ours : theirs;
    while (shuffled.size() <= kMostPermutedLoops && std::ranges::next_permutation(shuffled).found)
      runs.extend(ours, theirs, pads);
  }
  if (found.empty() || left.trips() != right.trips()) add({{ours, theirs}});
  return found;
}

std::pair<Trip, Trip> paired_trips(Terms& terms, const Part& left, const Part& right,
                                   const Grouping& grouping) {
  TermMap left_counters;
  TermMap right_counters;
  Term left_exists = terms.truth(true);
  Term right_exists = left_exists;
  for (const Group& group : grouping) {
    const int64_t count = std::max(trips_of(left, group.left), trips_of(right, group.right));
    // The side with more loops names the digits, so that the other seldom needs a division.
    const Term position = group.left.size() > group.right.size()
                              ? any_position(terms, left, group.left, count)
                              : any_position(terms, right, group.right, count);
    left_exists = terms.both(left_exists, set_counters(terms, left, group.left, position, left_counters));
    right_exists =
        terms.both(right_exists, set_counters(terms, right, group.right, position, right_counters));
  }
  return {
      {terms.substitute(left.body, left_counters), left_exists, row_major(terms, left, left_counters)},
      {terms.substitute(right.body, right_counters), right_exists, row_major(terms, right, right_counters)}};
}

bool match_parts(Terms& terms, Parts left, Parts right, const PartTests& tests) {
  for (Parts* parts : {&left, &right})
    std::erase_if(*parts, [](const Part& part) { return part.trips() == 0; });
  while (!left.empty() && !right.empty()) {
    const auto choices = std::views::iota(size_t{0}, tests.in_any_order ? right.size() : 1);
    if (std::ranges::none_of(choices, [&](size_t k) { return take_pair(terms, left, right, k, tests); }))
      return false;
  }
  return left.empty() && right.empty();
}

}  // namespace tenet::values
