#pragma once

// What the schedule's passes ask of nests, and the edits that they share.

#include "passes/schedule/nests.h"

namespace tenet {

inline std::span<const UOp> stored_indices(UOp nest) { return stored_place(nest).sources().subspan(1); }

/// The Params, Data and Global buffers that `root` loads from, each once.
UOps buffers_read(UOp root);

/// The buffers whose values depend on an input. The others can be filled at compile time.
NodeSet varying_buffers(const Nests& program);

/// The buffer of the same type that a defining nest copies, element for element. Null if it does more.
UOp copied_buffer(UOp nest);

/// Whether each index is below its size, where that is symbolic.
UOp live_gate(Graph& graph, std::span<const UOp> indices, const Sizes& sizes);

/// The nest that defines a buffer, over `indices` from FreshIds.
UOp defining_nest(UOp buffer, std::span<const UOp> indices, UOp value);

struct Extraction {
  UOp producer;  ///< stores the value, for all trips of the loops that it uses
  UOp consumer;  ///< the nest, which now loads it
};

/// Gives one scalar value of a nest a buffer of its own.
Extraction extract_value(UOp nest, UOp value, FreshIds& ids);

/// The nest, computing what it loaded from some buffers. `producers` gives the nest of each.
UOp with_producers_inside(UOp nest, const NodeMap& producers);

/// A new buffer that has these axes of the old one.
Relocation relocation_of(UOp buffer, Ints axes, FreshIds& ids);

/// `root`, with every access following its buffer.
UOp relocated(UOp root, const Relocations& relocations);

}  // namespace tenet
