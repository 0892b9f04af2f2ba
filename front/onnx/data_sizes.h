#pragma once

// The sizes that a model's data decides, such as how many elements NonZero finds. Each becomes a computed
// size of the program (ir/core/computed_sizes.h).

#include "front/models/size_domain.h"
#include "front/onnx/shape_values.h"
#include "ir/core/computed_sizes.h"
#include "ir/program/checks.h"

namespace tenet::onnx {

/// A model may need more of such a size than its bounds say, as when it must match another. As in SizeDomain,
/// the size is then narrowed and the model imported again. A run checks what was assumed.
class DataSizes {
 public:
  /// What lasts from one import to the next, by the size's name.
  struct Choices {
    std::map<std::string, Size> narrowed;
    std::map<std::string, std::optional<int64_t>> examples;  ///< the counts on the given inputs
    int steps = 0;
  };

  struct Limit {
    std::optional<int64_t> most;  ///< what the count can never exceed
    bool is_length = false;       ///< it is the only size that its node reads, so it can afford a wide bound
  };

  struct Found {
    Size size;
    Assumption assumes;  ///< unless this is None, a run must check that the count is `size`
  };

  /// With `guesses_bounds`, a length that has neither a limit nor an example gets a bound all the same.
  DataSizes(const SizeDomain& domain, Choices& choices, ShapeValues& known, bool guesses_bounds)
      : domain_(domain), choices_(choices), known_(known), guesses_bounds_(guesses_bounds) {}

  /// For a rank-0 i64. A new size is named after `stem`. Gives nothing if no bound can be chosen.
  std::optional<Found> size_for(UOp count, const std::string& stem, const Limit& limit);

  /// The sizes that are in scope form a stack, since those of a step or of a side end with it.
  size_t depth() const { return open_.size(); }
  ComputedSizes above(size_t depth) const;
  void close_above(size_t depth) { open_.resize(depth); }

  bool is_about_data(const SizeNeed& need) const { return latest_in(need).has_value(); }
  /// Takes a step toward meeting such a need, if there is one. It gives true only a bounded number of times.
  bool narrow(const SizeNeed& need);

 private:
  struct Definition {
    std::string name;
    UOp count;
    Found found;
  };

  std::optional<Size> first_choice(const std::string& name, const Limit& limit);
  std::optional<SizeVar> latest_in(const SizeNeed& need) const;
  std::optional<Size> meeting(const SizeNeed& need, const SizeVar& x);
  std::optional<int64_t> example_of(const std::string& name);
  std::optional<SizeValues> examples_of(std::span<const SizeVar> variables);

  const SizeDomain& domain_;
  Choices& choices_;
  ShapeValues& known_;
  bool guesses_bounds_;
  std::vector<Definition> all_;  ///< in the order in which they were made
  std::vector<size_t> open_;     ///< positions in `all_`
};

}  // namespace tenet::onnx
