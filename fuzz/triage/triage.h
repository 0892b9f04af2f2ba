#pragma once

#include "fuzz/campaign/report.h"
#include "fuzz/campaign/subject.h"

namespace tenet::fuzz {

/// The failure of a case as it stands. `origin` gives its number and command.
Failure unexamined(Failure origin, const Case& sample, const Fault& fault, const Subject& subject);

/// The same once it has been blamed and grouped and, if `shrinks`, shrunk.
Failure examined(Failure origin, const Case& sample, const Fault& fault, const Trials& trials, bool shrinks);

}  // namespace tenet::fuzz
