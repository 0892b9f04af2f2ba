#pragma once

#include "backends/cuda/gpu.h"
#include "backends/cuda/renderers.h"
#include "backends/driver/backend.h"

namespace tenet {

enum class GpuLanguage : uint8_t {
  CudaC,   ///< compiled by NVRTC
  LlvmIr,  ///< compiled by LLVM's NVPTX target, so it needs no part of the toolkit
};

/// Builds PTX, which the driver assembles for the device when it is loaded.
class GpuBackend : public Backend {
 public:
  GpuBackend(GpuLanguage language, GpuChoice choice) : language_(language), choice_(std::move(choice)) {}

  const Renderer& renderer() const override;
  /// The number of threads has no meaning here.
  Target target(int /*threads*/) const override { return gpu().target(); }
  std::shared_ptr<const Backend> for_gpu(const GpuChoice& choice) const override;
  std::optional<std::string> lack() const override;
  std::string version() const override;
  size_t module_bytes() const override { return 60'000; }
  std::string build(const std::string& module) const override;
  std::string assembly(const std::string& module) const override { return build(module); }
  /// Loads the PTX and computes the constants (backends/cuda/executable.cpp).
  std::unique_ptr<Executable> instantiate(UOp sink, Image image,
                                          const CompileOptions& options) const override;

 private:
  /// What it compiles for.
  cuda::Gpu gpu() const;

  GpuLanguage language_;
  GpuChoice choice_;
  CudaRenderer cuda_renderer_;
  PtxRenderer ptx_renderer_;
};

}  // namespace tenet
