#include "backends/cuda/backend.h"

#include "backends/cuda/nvrtc.h"
#include "backends/llvm/generator.h"

namespace tenet {

cuda::Gpu GpuBackend::gpu() const {
  return choice_.arch.empty() ? cuda::describe_device(choice_) : cuda::typical_gpu(choice_.arch);
}

std::optional<std::string> GpuBackend::lack() const {
  try {
    gpu();
  } catch (const MissingError& error) {
    return fmt::format(
        "{}{}", error.what(),
        choice_.simulate
            ? ""
            : "\nWith no GPU, --simulate runs it on the PTX simulator, and --arch compiles for one.");
  }
  try {
    version();
  } catch (const MissingError& error) {
    return error.what();
  }
  return std::nullopt;
}

const Renderer& GpuBackend::renderer() const {
  if (language_ == GpuLanguage::CudaC) return cuda_renderer_;
  return ptx_renderer_;
}

std::shared_ptr<const Backend> GpuBackend::for_gpu(const GpuChoice& choice) const {
  return std::make_shared<GpuBackend>(language_, choice);
}

std::string GpuBackend::version() const {
  const std::string compiler = language_ == GpuLanguage::CudaC ? cuda::nvrtc_version() : llvm_version();
  return fmt::format("{} sm_{}", compiler, gpu().ptx_architecture());
}

std::string GpuBackend::build(const std::string& module) const {
  const auto compile = language_ == GpuLanguage::CudaC ? cuda::compile_to_ptx : generate_ptx;
  return compile(module, gpu().ptx_architecture());
}

}  // namespace tenet
