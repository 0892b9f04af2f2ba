#include "backends/cuda/backend.h"

#include "backends/cuda/executable.h"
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

std::unique_ptr<Executable> GpuBackend::instantiate(UOp sink, Image image,
                                                    const CompileOptions& options) const {
  const cuda::Gpu device = cuda::describe_device(choice_);
  if (device.architecture < gpu().ptx_architecture())
    fail<MissingError>("{} cannot run code for {}", device.name.data(), choice_.arch);
  return cuda::load_on_gpu(sink, std::move(image), choice_, options.guards_memory);
}

std::shared_ptr<const Backend> CudaBackend::for_gpu(const GpuChoice& choice) const {
  return std::make_shared<CudaBackend>(choice);
}

std::string CudaBackend::version() const {
  return fmt::format("{} sm_{}", cuda::nvrtc_version(), gpu().ptx_architecture());
}

std::string CudaBackend::build(const std::string& module) const {
  return cuda::compile_to_ptx(module, gpu().ptx_architecture());
}

std::shared_ptr<const Backend> PtxBackend::for_gpu(const GpuChoice& choice) const {
  return std::make_shared<PtxBackend>(choice);
}

std::string PtxBackend::version() const {
  return fmt::format("{} sm_{}", llvm_version(), gpu().ptx_architecture());
}

std::string PtxBackend::build(const std::string& module) const {
  return generate_ptx(module, gpu().ptx_architecture());
}

}  // namespace tenet
