#pragma once

// What one element of a tensor is, as a scalar expression of the kernel stage. This is docs/semantics.md
// written out with no thought for speed, and it shares nothing with the scheduler.

#include <map>

#include "ir/core/node.h"

namespace tenet {

/// It only reads the tensors, and makes its expressions in another Graph.
class Elements {
 public:
  /// Gives the element of a tensor that is not to be looked into, or null. It must give those of the leaves
  /// that hold memory.
  using Cut = std::function<UOp(UOp tensor, const UOps& indices)>;
  /// Gives an index with the same value. Without it a chain of reshapes nests its divisions.
  using Tidy = std::function<UOp(UOp index)>;

  /// One update of a Scatter or Put.
  struct Update {
    UOps place;
    UOp lands;  ///< whether the place is in range
    UOp value;
  };

  Elements(Graph& graph, Cut cut, Tidy tidy) : graph_(graph), cut_(std::move(cut)), tidy_(std::move(tidy)) {}

  /// Means nothing where an index is beyond its size. Throws InputError if the expression would be immense,
  /// as that of a Scatter or Put with many updates is.
  UOp at(UOp tensor, const UOps& indices);
  /// `indices` are those of an element of the positions.
  Update update(UOp tensor, const UOps& indices);

  /// A new Range for each axis, or 0 where there is one element. Their ids are beyond any that a pass makes.
  UOps any_indices(const Shape& shape);
  /// Whether indices that are within the bounds are also below the symbolic sizes.
  UOp is_live(const UOps& indices, const Sizes& sizes) const;

 private:
  using Element = std::pair<UOp, UOps>;

  /// These give null until every element that they have asked for is known.
  UOp ask(UOp tensor, UOps indices);
  UOp try_element(UOp tensor, const UOps& indices);
  UOp try_elementwise(UOp tensor, const UOps& indices);
  UOp try_reduce(UOp tensor, const UOps& indices);
  UOp try_updated(UOp tensor, const UOps& indices);
  Update update_to(UOp tensor, const UOps& indices, UOp position, UOp value) const;

  UOps moved(UOp tensor, const UOps& indices) const;
  UOps reshaped(const UOps& indices, const Sizes& from, const Sizes& to) const;
  UOp is_within(UOp index, const Size& size) const;

  Graph& graph_;
  Cut cut_;
  Tidy tidy_;
  int64_t next_range_ = int64_t{1} << 40;
  std::map<Element, UOp> known_;
  std::map<Element, UOps> counters_;
  std::vector<Element> wanted_;
};

/// The same value as a Var of any integer type, made of a Var of type `index`.
UOp index_variable(Graph& graph, UOp var);

}  // namespace tenet
