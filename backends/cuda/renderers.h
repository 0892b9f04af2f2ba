#pragma once

// Their entry points are as backends/cuda/kernels.h says. The sources of differently named kernels can be
// joined.

#include "backends/driver/renderer.h"

namespace tenet {

/// Writes CUDA C that needs no header. It must be compiled without contraction.
class CudaRenderer : public Renderer {
 public:
  std::string_view device() const override { return "cuda"; }
  std::string render(UOp linear, std::string_view name) const override;
};

/// Writes LLVM IR for NVPTX.
class PtxRenderer : public Renderer {
 public:
  std::string_view device() const override { return "cuda"; }
  std::string render(UOp linear, std::string_view name) const override;
};

}  // namespace tenet
