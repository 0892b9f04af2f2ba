#pragma once

// The state of one task of a kernel, and the straight-line ops that change it. Control is the caller's.

#include <memory>

#include "ir/core/node.h"

namespace tenet::eval {

/// A buffer that knows which of its elements hold a value.
struct Memory {
  Array array;
  std::vector<bool> written;

  static std::shared_ptr<Memory> holding(const Array& array);
  static std::shared_ptr<Memory> unwritten(UOp buffer);
};

using Memories = std::vector<std::shared_ptr<Memory>>;

/// A scalar has one lane.
using Lanes = std::vector<Scalar>;

inline Scalar lane(const Lanes& lanes, size_t position) { return lanes[lanes.size() == 1 ? 0 : position]; }

class Machine {
 public:
  /// Values are kept by node id, so `graph` should hold little but the program.
  Machine(const Graph& graph, const Memories& arguments, const SizeValues& sizes, int64_t core_id)
      : arguments_(arguments),
        sizes_(sizes),
        core_id_(core_id),
        lanes_(graph.size()),
        memories_(graph.size()) {}

  /// Runs a leaf, elementwise, vector or memory op whose sources have their values. A Range keeps its
  /// value, and a private Buffer gets new memory.
  void execute(UOp node);

  Lanes& lanes(UOp node) { return lanes_[node.id()]; }
  std::shared_ptr<Memory>& memory(UOp buffer) { return memories_[buffer.id()]; }

  int64_t integer(UOp node) { return static_cast<int64_t>(lanes(node)[0].as_int()); }
  void set_counter(UOp range, int64_t value) {
    lanes(range).assign(1, Scalar::from_int(DType::Index, value));
  }

 private:
  Scalar lane_value(UOp node, size_t position);
  Scalar reduce(UOp node, size_t position);
  Scalar load(UOp node, size_t position);
  void store(UOp node);
  std::shared_ptr<Memory> allocate(UOp buffer) const;
  /// The element that one lane of a Load or Store touches, if any.
  std::optional<int64_t> touched(UOp access, size_t position);
  /// The element of its buffer that is at this position of a place, if any.
  std::optional<int64_t> element_of(UOp place, int64_t position);

  const Memories& arguments_;
  const SizeValues& sizes_;
  int64_t core_id_;
  std::vector<Lanes> lanes_;
  Memories memories_;
};

}  // namespace tenet::eval
