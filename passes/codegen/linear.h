#pragma once

// What a Stage::Linear program asks of whatever runs it.

#include "ir/traverse.h"

namespace tenet {

/// The Var that tells each task which it is. Null if no instruction uses one.
UOp core_id_of(UOp linear);

/// The other Vars that it uses, ascending. Throws InputError if one has no bounds.
std::vector<SizeVar> variables_of(UOp linear);

/// How many tasks have to run, as an index made of constants and size variables. That is every value of
/// `core_id`, unless all that the program does is inside a last `when(core_id < count)`.
UOp task_count(UOp linear);

/// For each Range whose whole body is `when(range < trips)`, with `trips` made before the loop and at most
/// its extent, that If. Such a loop can stop after `trips`, which may be 0.
NodeMap shortened_loops(UOp linear);

/// The machine type in which an instruction computes with indices: its own result if that is one, and each
/// operand that is one. It is i32 where they are all known to fit and that is faster, which is in vectors and
/// divisions. Otherwise it is i64.
DType index_type(UOp instruction);

}  // namespace tenet
