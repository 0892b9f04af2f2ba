#pragma once

#include "front/onnx/model.h"

namespace tenet::onnx {

/// The same node as the operators read it: with the attributes of the first opsets under their later names
/// and types, and without those that say nothing.
Operation with_usual_spelling(Operation node);

}  // namespace tenet::onnx
