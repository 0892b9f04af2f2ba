#pragma once

// Lists with an entry for each axis. At a known rank a statement about all axes is written out; at an unknown
// rank it is quantified, and sizes and offsets are unknown functions of the lists.

#include "ir/core/shape.h"
#include "verify/smt/query.h"

namespace tenet::smt {

using AtAxis = std::function<z3::expr(const z3::expr& axis)>;

/// The default is a scalar's, with no axes.
struct List {
  int rank_class = -1;
  AtAxis at;
};

inline List with_entry(const List& list, const z3::expr& axis, const z3::expr& entry) {
  return {list.rank_class,
          [=](const z3::expr& other) { return z3::ite(other == axis, entry, list.at(other)); }};
}

/// Methods throw Unsupported if, at an unknown rank, an entry needs symbols of its own.
class Axes {
 public:
  /// `ranks` has an entry for each class, which may be kAnyRank. `spatial_of` is the RuleInstance's.
  Axes(Query& query, Ints ranks, std::vector<int> spatial_of);

  /// One more class, of rank 1.
  int line() const { return static_cast<int>(ranks_.size()) - 1; }
  /// The axis of its tensors that an axis of this class stands for.
  z3::expr whole_axis(int rank_class, const z3::expr& axis) const;

  /// At a known rank, the list of these entries. Elsewhere, and beyond its ends, it is `otherwise`.
  List listed(int rank_class, const Exprs& entries, const AtAxis& otherwise) const;
  /// A list of unknown integers.
  List fresh(int rank_class);
  /// Only at a known rank.
  Exprs entries(const List& list) const;

  /// What to give a function of the list: its entries or, at an unknown rank, a number that is the same for
  /// all equal lists that this function is given.
  Exprs arguments(const std::string& function, const List& list);

  z3::expr rank(int rank_class);
  z3::expr on_every(int rank_class, const AtAxis& condition);
  z3::expr none_negative(const List& list);
  /// Is the constant false if the ranks are known to differ.
  z3::expr equal(const List& a, const List& b);
  z3::expr are_within(const List& indices, const List& sizes);

  z3::expr is_permutation(const List& order);
  /// Means nothing unless `order` is a permutation.
  List inverse(const List& order);

  /// The product of the sizes.
  z3::expr count(const List& sizes);
  /// In row-major order.
  z3::expr offset(const List& indices, const List& sizes);
  /// Means nothing unless the offset is within the tensor.
  List indices(const z3::expr& offset, const List& sizes);
  /// On each axis, the product of the later sizes.
  List strides(const List& sizes);
  /// Says how a box that is whole on every axis but one lies in the row-major order of its tensor. The
  /// element at `indices` of the box is at `source` in the tensor.
  void relate_slab(const z3::expr& axis, const List& whole, const List& start, const List& sizes,
                   const List& indices, const List& source);

 private:
  /// The value of a function of lists, of which it is known only that equal lists give equal values.
  struct Call {
    std::string function;
    std::vector<List> arguments;
    z3::expr value;
  };

  bool is_known(int rank_class) const;
  z3::expr call(const std::string& function, const std::vector<List>& arguments);
  /// Terms that are the same for lists that are written the same.
  Exprs signature(const List& list);
  /// The one list of unknowns for this topic and key. `define` is called when it is new.
  List remembered(const std::string& topic, const Exprs& key, int rank_class,
                  const std::function<void(const List&)>& define);

  Query& query_;
  Ints ranks_;
  std::vector<int> spatial_of_;
  int depth_ = 0;  ///< of the quantifiers being built
  std::vector<Call> calls_;
  std::vector<List> remembered_;
};

}  // namespace tenet::smt
