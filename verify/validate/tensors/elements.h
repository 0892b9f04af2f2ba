#pragma once

// What one element of a tensor is, as a scalar expression of the kernel stage. This is docs/semantics.md
// written out with no thought for speed, and it shares nothing with the scheduler.

#include "verify/validate/tensors/comparer.h"

namespace tenet {

/// The expressions of one claim. It only reads the tensors, and makes its expressions in the comparer's
/// Graph. It numbers loops and memory as it meets them, so that the claims of equal layers are one.
class Elements {
 public:
  /// For a tensor that is not to be looked into, gives the node whose memory holds it, or else the Const that
  /// fills it. Gives null for any other. A buffer needs no cut.
  using Cut = std::function<UOp(UOp tensor)>;

  /// One update of a Scatter or Put.
  struct Update {
    UOps place;
    UOp lands;  ///< whether the place is in range
    UOp value;
  };

  Elements(ElementComparer& comparer, Cut cut)
      : comparer_(comparer), graph_(comparer.graph()), cut_(std::move(cut)) {}

  /// Means nothing where an index is beyond its size. Throws InputError if the expression would be immense,
  /// as that of a Scatter or Put with many updates is.
  UOp at(UOp tensor, const UOps& indices);
  /// `indices` are those of an element of the positions.
  Update update(UOp tensor, const UOps& indices);
  /// Which element of its source an element of a view or Pad is.
  UOps source_indices(UOp tensor, const UOps& indices) const;

  /// A loop nest of the kernel stage, over the same buffers as the elements. Its loops are numbered from 0.
  UOp copy(UOp nest);
  /// What each buffer stands for, by its id.
  const UOps& memories() const { return memories_; }

  /// A new Range for each axis, or 0 where there is one element. Their ids are beyond any that a pass makes.
  UOps any_indices(const Shape& shape);
  /// Whether indices that are within the bounds are also below the symbolic sizes.
  UOp is_live(const UOps& indices, const Sizes& sizes) const;
  /// Whether any indices name an element.
  UOp is_within(const UOps& indices, const Sizes& sizes) const;

 private:
  using Element = std::pair<UOp, UOps>;

  /// These give null until every element that they have asked for is known.
  UOp ask(UOp tensor, UOps indices);
  UOp try_element(UOp tensor, const UOps& indices);
  UOp try_elementwise(UOp tensor, const UOps& indices);
  UOp try_reduce(UOp tensor, const UOps& indices);
  UOp try_updated(UOp tensor, const UOps& indices);
  Update update_to(UOp tensor, const UOps& indices, UOp position, UOp value) const;

  UOp buffer_for(UOp memory);
  UOps reshaped(const UOps& indices, const Sizes& from, const Sizes& to) const;
  UOp is_within(UOp index, const Size& size) const;

  ElementComparer& comparer_;
  Graph& graph_;
  Cut cut_;
  UOps memories_;
  int64_t next_range_ = int64_t{1} << 40;
  std::map<Element, UOp> known_;
  std::map<Element, UOps> counters_;
  std::vector<Element> wanted_;
};

}  // namespace tenet
