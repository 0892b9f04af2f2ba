#pragma once

// The passes between a tensor graph and a kernel graph, and the form that they share.

#include "passes/context.h"
#include "passes/kernel.h"

namespace tenet {

/// A program as a sequence of loop nests. Each is an End over one Store to a Global buffer, and loads
/// from Params, Data and the buffers of earlier nests.
struct Nests {
  UOps nests;
  UOps results;  ///< buffers
  Names names;
};

/// The Index that a nest stores to.
inline UOp stored_place(UOp nest) { return nest[0][0]; }
inline UOp stored_value(UOp nest) { return nest[0][1]; }
inline UOp written_buffer(UOp nest) { return stored_place(nest)[0]; }

/// Range analysis: the tensors that get a buffer. Every other is computed where it is used.
NodeSet choose_buffers(UOp sink, PassContext& context);

/// Gives each buffered tensor its loops, and turns movement into index arithmetic.
Nests apply_ranges(UOp sink, const NodeSet& buffered, FreshIds& ids, PassContext& context);

/// Orders the axes of each intermediate buffer so that its producer stores whole vectors.
void choose_layouts(Nests& program, FreshIds& ids, PassContext& context);

/// Moves a producer into its only consumer where that uses it one row at a time, as in softmax.
void fuse_rows(Nests& program, FreshIds& ids, PassContext& context);

/// The buffers that are written by one nest and are not results: those that a pass is free to change.
NodeSet intermediate_buffers(const Nests& program);

}  // namespace tenet
