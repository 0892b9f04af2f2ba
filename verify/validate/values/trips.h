#pragma once

// Pairs the trips of two sets of loops. Every pairing that is made here is one to one by its construction,
// so a caller need only show that paired trips do the same, and that a trip with no partner does nothing.

#include "verify/validate/values/terms.h"

namespace tenet::values {

struct Loop {
  int64_t id;  ///< of its Range: only a hint of which loops belong together
  int64_t extent;
  Term counter;
};

/// A body that is repeated over some loops, outermost first.
struct Part {
  std::vector<Loop> loops;
  Term body;

  /// Throws GaveUp if there are too many to count.
  int64_t trips() const;
};

using Parts = std::vector<Part>;

/// Loops of each side, by position, which count through one sequence, each side in row-major order.
struct Group {
  std::vector<size_t> left;
  std::vector<size_t> right;
  bool operator==(const Group&) const = default;
};

/// Holds each loop that has more than one trip exactly once.
using Grouping = std::vector<Group>;

/// Ways to pair the trips, likeliest first. Unless `may_permute`, each keeps their order.
std::vector<Grouping> groupings(const Part& left, const Part& right, bool may_permute);
bool keeps_order(const Grouping& grouping);

/// One trip of a Part, in terms of new symbols.
struct Trip {
  Term body;
  Term exists;    ///< where it is false, the partner has none, and the other two mean nothing
  Term position;  ///< in the order in which the trips run
};

/// As the symbols take all their values, each trip of each side comes up once.
std::pair<Trip, Trip> paired_trips(Terms& terms, const Part& left, const Part& right,
                                   const Grouping& grouping);

struct PartTests {
  std::function<bool(const Part& left, const Part& right)> are_same;
  /// Whether two pieces of one Part may run one after the other, in place of interleaved.
  std::function<bool(const Part& first, const Part& second)> may_separate;
  bool in_any_order = false;
};

/// Whether the two sequences can be cut into pairs of Parts that are the same.
bool match_parts(Terms& terms, Parts left, Parts right, const PartTests& tests);

}  // namespace tenet::values
