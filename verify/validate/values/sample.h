#pragma once

// Evaluates terms on made-up memory, to confirm that two sides which could not be proved equal really differ.

#include "ir/core/licence.h"
#include "verify/validate/values/queries.h"
#include "verify/validate/values/reader.h"

namespace tenet::values {

/// Holds every value that the licences allow a term to have. Only a float may have several.
struct Span {
  Scalar lo;
  Scalar hi;

  bool is_point() const { return lo == hi; }
};

std::string format_as(const Span& span);

/// One choice of the contents of all memory. Methods throw GaveUp if they cannot tell a value, or once they
/// have used up `fuel`.
class Sample {
 public:
  /// The last Store to an element, and the trip on which it ran.
  struct Stored {
    Term value;
    Point point;
  };
  using Trace = std::map<Ints, Stored>;

  Sample(Reader& reader, Licences licences, uint64_t seed, int64_t& fuel)
      : reader_(reader), licences_(licences), seed_(seed), fuel_(fuel) {}

  /// A symbol that the point lacks has its greatest value.
  Span value(Term root, const Point& point);
  Trace trace(Term effect, Point point);
  /// Whether no licence lets the two be equal.
  bool differ(const Span& a, const Span& b) const;

 private:
  using Key = std::pair<Term, Ints>;

  Span computed(Term term, const std::vector<Span>& operands, const Point& point);
  Span applied(Op op, DType result, const std::vector<Span>& operands) const;
  Span held(Term read, const std::vector<Span>& operands, const Point& point);
  Scalar made_up(UOp buffer, DType type, const Ints& indices) const;
  Span folded(Term fold, Point point);
  void run(Term effect, Point& point, Trace& trace);
  void spend(int64_t amount);
  /// Whether the licences allow more than another order of a reduction.
  bool is_loose() const;

  Reader& reader_;
  Licences licences_;
  uint64_t seed_;
  int64_t& fuel_;
  std::unordered_map<Term, OpenFold> folds_;
  std::unordered_map<Term, Parts> effects_;
  std::unordered_map<Term, Write> stores_;
  std::map<Key, Span> totals_;
  std::map<Key, Trace> stages_;
};

}  // namespace tenet::values
