#pragma once

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"
#include "backends/driver/image.h"

namespace tenet {

/// Links the image of `sink` into this process, and gives its buffers memory.
std::unique_ptr<Executable> load_on_cpu(UOp sink, Image image, const Backend& backend,
                                        const CompileOptions& options);

}  // namespace tenet
