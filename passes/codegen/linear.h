#pragma once

// What a Stage::Linear program asks of whatever runs it.

#include "ir/core/traverse.h"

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

/// The instructions that a renderer writes. It leaves out Addresses, which their users write; Afters and
/// Groups, which only give an order; Loads that only an AsyncStore or a Fragment takes, and performs; and the
/// If and EndIf of each shortened loop, whose bound does their work.
UOps instructions_to_render(UOp linear);

/// The threads that run each task.
struct GroupShape {
  int64_t lanes = 1;
  int64_t warps = 1;

  int64_t threads() const { return lanes * warps; }
  /// With the counts that the Lane and Warp loops among these ranges give, where there are any.
  GroupShape within(std::span<const UOp> ranges) const;
};

GroupShape group_shape(UOp linear);

/// The machine type in which an instruction computes with indices: its own result if that is one, and each
/// operand that is one. It is i32 where they are all known to fit and that is faster, which is in vectors and
/// divisions. Otherwise it is i64.
DType index_type(UOp instruction);
/// The same in a program that has threads, where i32 is always faster.
DType narrow_index_type(UOp instruction);

/// Whichever of those two a program's renderers use.
inline auto index_types_of(UOp linear) {
  return group_shape(linear).threads() > 1 ? narrow_index_type : index_type;
}

}  // namespace tenet
