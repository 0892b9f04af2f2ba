#pragma once

#include "fuzz/campaign/subject.h"

namespace tenet::fuzz {

/// Where a case that fails first goes wrong: "rule NAME", "pass NAME", "action NAME" or "back end NAME".
///
/// The program is evaluated after every pass and loop action. In the first whose results are wrong, Z3 looks
/// for a false rule firing. If all are right, the fault is in the order of the kernels, in their memory or,
/// failing that, in the back end: its renderer, its compiler or the runtime.
std::string blame(const Case& sample, const Subject& subject);

}  // namespace tenet::fuzz
