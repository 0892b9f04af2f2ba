#pragma once

// What a Stage::Linear program asks of whatever runs it.

#include "ir/node.h"

namespace tenet {

/// The Var that tells each task which it is. Null if no instruction uses one.
UOp core_id_of(UOp linear);

/// The other Vars that it uses, ascending. Throws InputError if one has no bounds.
std::vector<SizeVar> variables_of(UOp linear);

/// How many tasks have to run, as an index made of constants and size variables. That is every value of
/// `core_id`, unless all that the program does is inside a last `when(core_id < count)`.
UOp task_count(UOp linear);

}  // namespace tenet
