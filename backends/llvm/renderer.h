#pragma once

#include "backends/driver/renderer.h"

namespace tenet {

/// Writes LLVM IR whose entry point is a CpuKernel (backends/runtime/runtime.h). A shaped value is an LLVM
/// vector. The sources of differently named kernels can be joined into one module.
class LlvmRenderer : public Renderer {
 public:
  std::string_view device() const override { return "cpu"; }
  std::string render(UOp linear, std::string_view name) const override;
};

}  // namespace tenet
