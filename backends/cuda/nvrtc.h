#pragma once

// NVIDIA's compiler of CUDA C, which is loaded when it is first needed. These throw MissingError without it.

#include <string>

namespace tenet::cuda {

std::string nvrtc_version();

/// With no contraction, no flush to zero and no approximations. Throws InternalError if the source is not
/// valid.
std::string compile_to_ptx(const std::string& source, int architecture);

}  // namespace tenet::cuda
