#pragma once

#include <map>
#include <optional>
#include <set>

#include "ir/core/node.h"

namespace tenet::safety {

/// The counter of a loop at a later instruction, given that at an earlier one.
struct LaterTrip {
  bool is_relative;              ///< whether it counts from the earlier trip, and not from 0
  std::optional<int64_t> count;  ///< empty if it may be anything
  auto operator<=>(const LaterTrip&) const = default;
};

/// A way in which an instruction can follow an access, with no barrier between them.
struct Overlap {
  /// By the position of its Range, for each loop around the instruction that synchronises threads.
  std::map<size_t, LaterTrip> trips;
  /// The access is an AsyncStore that may not have ended, so not even its own thread is safe from it.
  bool is_under_way = false;
  auto operator<=>(const Overlap&) const = default;
};

/// Which instructions of a Linear two threads of one group may be running at once. All its threads take the
/// same branches, and any branch may be taken or not.
class Barriers {
 public:
  explicit Barriers(UOp linear);

  /// The ways from the access at one position to the instruction at another that pass no Barrier once the
  /// access has ended. An instruction overlaps itself.
  std::set<Overlap> overlaps(size_t access, size_t later);

  /// The Ranges whose loops hold a Barrier, a Commit or a Wait.
  UOps synchronising_loops() const;

 private:
  struct State {
    size_t position;  ///< of the next instruction that affects control or order
    Overlap overlap;
    int64_t commits = 0;  ///< since the access
    auto operator<=>(const State&) const = default;
  };

  State start_at(size_t position) const;
  std::vector<State> successors(State state) const;
  std::vector<State> after_end(State state) const;

  std::span<const UOp> nodes_;
  std::vector<size_t> next_control_;   ///< by position
  std::map<size_t, size_t> partners_;  ///< between the instructions that open and close each block
  std::set<size_t> synchronising_;     ///< the positions of `synchronising_loops`
  std::map<size_t, size_t> stops_;     ///< from the If that ends a loop early to that loop's End
  std::map<State, std::set<State>> reached_;
};

}  // namespace tenet::safety
