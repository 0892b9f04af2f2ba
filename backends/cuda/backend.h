#pragma once

#include "backends/cuda/gpu.h"
#include "backends/cuda/renderers.h"
#include "backends/driver/backend.h"

namespace tenet {

/// Builds PTX, which the driver assembles for the device when it is loaded.
class GpuBackend : public Backend {
 public:
  explicit GpuBackend(GpuChoice choice) : choice_(std::move(choice)) {}

  /// The number of threads has no meaning here.
  Target target(int /*threads*/) const override { return gpu().target(); }
  std::optional<std::string> lack() const override;
  size_t module_bytes() const override { return 60'000; }
  std::string assembly(const std::string& module) const override { return build(module); }
  std::unique_ptr<Executable> instantiate(UOp sink, Image image,
                                          const CompileOptions& options) const override;

 protected:
  /// What it compiles for.
  cuda::Gpu gpu() const;

 private:
  GpuChoice choice_;
};

/// CUDA C, through NVRTC.
class CudaBackend : public GpuBackend {
 public:
  using GpuBackend::GpuBackend;

  const Renderer& renderer() const override { return renderer_; }
  std::shared_ptr<const Backend> for_gpu(const GpuChoice& choice) const override;
  std::string version() const override;
  std::string build(const std::string& module) const override;

 private:
  CudaRenderer renderer_;
};

/// LLVM IR, through NVPTX. It needs no part of the toolkit.
class PtxBackend : public GpuBackend {
 public:
  using GpuBackend::GpuBackend;

  const Renderer& renderer() const override { return renderer_; }
  std::shared_ptr<const Backend> for_gpu(const GpuChoice& choice) const override;
  std::string version() const override;
  std::string build(const std::string& module) const override;

 private:
  PtxRenderer renderer_;
};

}  // namespace tenet
