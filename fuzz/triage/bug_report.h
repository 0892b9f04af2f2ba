#pragma once

#include "fuzz/campaign/subject.h"

namespace tenet::fuzz {

/// What shows a failure of an outside command with no need of Tenet: the model, its inputs, the right
/// outputs, and a script.
Files bug_report(const Case& sample, const Fault& fault, const Trials& trials);

}  // namespace tenet::fuzz
