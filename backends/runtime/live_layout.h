#pragma once

#include "backends/driver/image.h"
#include "backends/runtime/binder.h"

namespace tenet {

/// Where an Image's buffers lie at the sizes of one run on a CPU. In the arena they keep the order of the
/// memory plan, but each takes only its live bytes. So none starts later than was planned, and what a kernel
/// reads beyond the live elements is still inside the arena.
class LiveLayout {
 public:
  LiveLayout(const Image& image, const Binder& binder);

  /// To the sizes of its last `bind`. Allocates nothing.
  void update(const Binder& binder);

  /// The binder's, and then the pitches.
  const std::vector<SizeVar>& variables() const { return variables_; }
  std::span<const int64_t> values() const { return values_; }

  struct Place {
    size_t slot;
    Formula bytes;
    std::vector<size_t> beneath;  ///< the places that must end before this one starts
    int64_t start = 0;
    int64_t end = 0;
  };

  /// Of the buffers in the arena. Empty if the program has no symbolic sizes, since the plan then holds.
  std::span<const Place> places() const { return places_; }

 private:
  void stack_places(const Image& image);

  std::vector<SizeVar> variables_;
  std::vector<Formula> pitches_;
  Ints values_;
  std::vector<Place> places_;  ///< by planned offset
};

}  // namespace tenet
