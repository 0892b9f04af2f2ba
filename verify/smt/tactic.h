#pragma once

#include <z3++.h>

namespace tenet::smt {

/// A solver whose answers repeat: it gives up after this much work, in its own units, and no step of it
/// depends on the time. Set `rounds_floats` for queries that hold IEEE arithmetic.
z3::solver limited_solver(z3::context& context, unsigned resource_limit, bool rounds_floats);

}  // namespace tenet::smt
