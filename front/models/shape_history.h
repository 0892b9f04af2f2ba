#pragma once

#include "front/models/signature.h"

namespace tenet {

/// The shapes that a loaded model has been compiled for, from which it chooses the sizes of its next
/// compilation. An axis stays fixed until it has changed. Its bound then leaves room to grow, so it is passed
/// a number of times that is logarithmic in the size.
class ShapeHistory {
 public:
  explicit ShapeHistory(std::vector<InputSpec> specs) : specs_(std::move(specs)) {}

  /// Notes the shapes of `bindings.inputs`, and gives the types of those that are to have symbolic sizes. It
  /// leaves alone the dimensions to which `bindings` gives a size or bounds.
  InputTypes widened(const Bindings& bindings);

 private:
  struct Lengths {
    int64_t least;
    int64_t greatest;
  };

  std::vector<InputSpec> specs_;
  std::map<std::pair<std::string, size_t>, Lengths> seen_;  ///< by input and axis
};

}  // namespace tenet
