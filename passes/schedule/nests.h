#pragma once

// The form that a program has between its tensor graph and its kernel graph.

#include "ir/core/traverse.h"
#include "passes/kernel.h"

namespace tenet {

/// A sequence of loop nests. Each is an End over one Store to a Global buffer, and loads from Params, Data
/// and the buffers of earlier nests.
///
/// A buffer's first nest defines it: the Store's indices are its loop counters, or 0 on an axis of size 1,
/// and its gate keeps them below any symbolic sizes. A second may follow, before any read, which updates
/// some elements, as a scatter does. A buffer with no elements needs no nest.
struct Nests {
  UOps nests;
  UOps results;  ///< buffers, or states that do not change
  Names names;
  /// For a buffer, the buffer or state that it overwrites in place. This does not change what any nest means.
  NodeMap takes_over;
};

/// Where the values of a buffer have gone: axis k of `buffer` is axis `axes[k]` of the old one. The values
/// do not vary along an axis that is left out.
struct Relocation {
  UOp buffer;
  Ints axes;
};

using Relocations = std::unordered_map<UOp, Relocation>;

/// The Index that a nest stores to.
inline UOp stored_place(UOp nest) { return nest[0][0]; }
inline UOp stored_value(UOp nest) { return nest[0][1]; }
inline UOp stored_gate(UOp nest) { return nest[0][2]; }
inline UOp written_buffer(UOp nest) { return stored_place(nest)[0]; }

/// The buffers that are written by one nest and are not results: those that a pass is free to change.
NodeSet intermediate_buffers(const Nests& program);

}  // namespace tenet
