#pragma once

#include "fuzz/triage/shrink.h"

namespace tenet::fuzz {

/// As `shrink`, for a case that is an ONNX model: fewer nodes, outputs, attributes and open axes, and smaller
/// and plainer inputs.
FailingCase shrink_model(const FailingCase& failing, const Trials& trials);

}  // namespace tenet::fuzz
