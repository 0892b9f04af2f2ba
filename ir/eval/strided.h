#pragma once

// How the evaluator holds a tensor: as a view of an array, so that most movement copies nothing.

#include "ir/core/node.h"

namespace tenet::eval {

/// Element (i, j, ...) is at `offset + i * strides[0] + j * strides[1] ...`.
struct Layout {
  Shape shape;
  Ints strides;
  int64_t offset = 0;

  static Layout row_major(const Shape& shape) { return {shape, row_major_strides(shape)}; }
};

/// Evenly spaced positions.
struct Run {
  int64_t start;
  int64_t stride;
  int64_t length;
};

/// Copies the elements of a run to neighbouring places from `place` on. The arrays have one type.
void copy_run(const Array& from, const Run& run, Array& to, int64_t place);

/// Walks a layout in row-major order, and starts again after its last element.
class Cursor {
 public:
  explicit Cursor(const Layout& layout);

  /// Gives the position of the current element, and steps to the next.
  int64_t next() {
    const int64_t position = layout_.offset;
    for (size_t axis = counters_.size(); axis-- > 0;) {
      layout_.offset += layout_.strides[axis];
      if (++counters_[axis] < layout_.shape[axis]) break;
      layout_.offset -= counters_[axis] * layout_.strides[axis];
      counters_[axis] = 0;
    }
    return position;
  }

  /// The same for as many elements as lie in one run, from 1 to `most`.
  Run next_run(int64_t most);

 private:
  Layout layout_;
  Ints counters_;
};

struct Strided {
  Array storage;
  Layout layout;
  /// If there are any, a position that `layout` gives counts the elements of the last of these in row-major
  /// order, and so on down to the storage. This is how a huge broadcast is reshaped without being copied.
  std::vector<Layout> beneath;

  /// Where in the storage a position that `layout` gives lies.
  int64_t locate(int64_t position) const;
  Scalar at(int64_t position) const { return storage.at(locate(position)); }

  static Strided of(const Array& array) { return {array, Layout::row_major(array.shape())}; }

  /// The elements in row-major order. Shares the storage if that is how it holds them already.
  Array dense() const;
};

/// The result of the movement op `node`, Gather, Scatter and Put included, on the values of its sources.
Strided move(UOp node, std::span<const Strided> sources);

}  // namespace tenet::eval
