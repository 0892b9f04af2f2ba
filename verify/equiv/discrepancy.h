#pragma once

// Decides whether two results of one run differ by more than the licences explain.

#include "ir/core/licence.h"
#include "support/cancellation.h"
#include "verify/equiv/constants.h"

namespace tenet::equiv {

/// The size of one rounding at the narrowest float type, or 0 if the licences cannot change either result.
double licensed_rounding(UOp first, UOp second, Licences licences);

enum class Scrutiny : uint8_t {
  Plain,  ///< a difference must stand far above the rounding errors of the programs as written
  Close,  ///< it may be lost in those, if f64 shows it clearly
};

/// Runs of pairs of results, by which the errors of rounding are measured.
class Yardsticks {
 public:
  /// The results of `pairs` are those of the first program and the second, in turn.
  Yardsticks(UOp pairs, ConstantFolder& constants) : pairs_(pairs), constants_(constants) {}

  /// Forgets the runs so far. The arguments must outlive the calls that follow.
  void start(const Inputs& inputs, const Cancellation& cancellation);

  /// The results of pair `number`, as the programs are written or in f64.
  std::span<const Array, 2> written(size_t number) { return results(Run::Written, number); }
  std::span<const Array, 2> wide(size_t number) { return results(Run::Wide, number); }

  /// An element of the pair that differs by more than rounding explains. `counts` says whether the first
  /// program's value at a position has to be kept.
  std::optional<int64_t> unexplained(size_t number, double rounding, Scrutiny scrutiny,
                                     const std::function<bool(int64_t)>& counts);

 private:
  enum class Run : uint8_t {
    Written,
    Wide,    ///< in f64, as are the rest
    Folded,  ///< with constants first computed as written, as are the rest
    /// A value that is all but at a step of a comparison or a rounding is put exactly there, as it would be
    /// over the reals.
    Snapped,
    /// The same, but constants that may have been rounded move as far as a proof allows, and results by a few
    /// roundings of f64.
    Shaken,
    ShakenBack,
  };

  std::span<const Array, 2> results(Run run, size_t number);
  UOp program_for(Run run);
  /// The largest difference between two runs in a finite element of either result.
  double distance(Run a, Run b, size_t number);

  UOp pairs_;
  ConstantFolder& constants_;
  const Inputs* inputs_ = nullptr;
  const Cancellation* cancellation_ = nullptr;
  std::map<Run, UOp> programs_;
  std::map<Run, std::vector<Array>> results_;
};

/// The value of an element of any type.
inline double number_at(const Array& array, int64_t position) {
  const Scalar value = array.at(position);
  return is_float(value.dtype()) ? value.as_double() : static_cast<double>(value.as_int());
}

}  // namespace tenet::equiv
