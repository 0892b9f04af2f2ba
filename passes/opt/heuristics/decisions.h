#pragma once

#include <algorithm>
#include <vector>

namespace tenet {

/// Which option the heuristic takes at each of its choices, in the order in which it meets them.
using Picks = std::vector<size_t>;

/// The choices that the heuristic cannot be sure of. It lists the options of each with the likeliest first,
/// and takes that one unless a search says otherwise.
class Decisions {
 public:
  explicit Decisions(Picks picks = {}) : picks_(std::move(picks)) {}

  /// Of options that are not empty.
  template <class T>
  T among(const std::vector<T>& options) {
    if (options.size() == 1) return options[0];
    const size_t wanted = offered_.size() < picks_.size() ? picks_[offered_.size()] : 0;
    offered_.push_back(options.size());
    return options[std::min(wanted, options.size() - 1)];
  }

  bool whether(bool likely) { return among<bool>({likely, !likely}); }

  /// How many options each choice has had.
  const std::vector<size_t>& offered() const { return offered_; }

 private:
  Picks picks_;
  std::vector<size_t> offered_;
};

}  // namespace tenet
