#pragma once

#include "verify/validate/values/reader.h"

namespace tenet::values {

/// That two values, or the Closures of two effects, are the same wherever `given` holds.
struct Goal {
  Term left;
  Term right;
  Term given = nullptr;  ///< null for everywhere
};

/// Tries to prove the goal and, failing that, looks for values that refute it. `state` makes the goal with
/// the reader; if that gives up, the verdict is unknown.
ValueRuling decide(Reader& reader, const std::function<Goal()>& state, Licences licences,
                   std::vector<std::string>* scripts = nullptr);

}  // namespace tenet::values
