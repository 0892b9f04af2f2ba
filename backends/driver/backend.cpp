#include "backends/driver/backend.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/c/backend.h"
#include "backends/cuda/backend.h"
#include "backends/llvm/jit.h"
#include "backends/runtime/chips.h"
#include "backends/runtime/host.h"

namespace tenet {
namespace {

std::shared_ptr<const Backend> on(const GpuChoice& gpu, const std::shared_ptr<const Backend>& backend) {
  std::shared_ptr<const Backend> chosen = backend->for_gpu(gpu);
  return chosen ? chosen : backend;
}

}  // namespace

Target Backend::target(int threads) const { return host_target(threads); }

std::shared_ptr<const Backend> Backend::for_chip(const Chip& chip) const {
  fail("this back end compiles only for the host, and not for `{}`", chip.name);
}

std::unique_ptr<Library> Backend::load(std::span<const std::string> /*objects*/) const {
  fail<InternalError>("this back end makes no code for the CPU");
}

Registry::Registry(std::vector<std::string> c_compiler) {
  add("llvm", std::make_shared<LlvmBackend>());
  add("c", std::make_shared<CBackend>(std::move(c_compiler)));
  add("cuda", std::make_shared<GpuBackend>(GpuLanguage::CudaC, GpuChoice()));
  add("ptx", std::make_shared<GpuBackend>(GpuLanguage::LlvmIr, GpuChoice()));
}

void Registry::add(std::string name, std::shared_ptr<const Backend> backend) {
  if (name == kEvaluator || find(name) != nullptr) fail("there is already a back end `{}`", name);
  backends_.emplace_back(std::move(name), std::move(backend));
}

std::vector<std::string> Registry::available(GpuChoice gpu) const {
  gpu.asks_in_child = true;
  std::vector<std::string> names{std::string(kEvaluator)};
  for (const auto& [name, backend] : backends_) {
    if (!on(gpu, backend)->lack()) names.push_back(name);
  }
  return names;
}

std::shared_ptr<const Backend> Registry::find(std::string_view name) const {
  const auto found = std::ranges::find_if(backends_, [&](const auto& entry) { return entry.first == name; });
  return found == backends_.end() ? nullptr : found->second;
}

std::shared_ptr<const Backend> Registry::at(std::string_view name, const GpuChoice& gpu) const {
  if (find(name) == nullptr)
    fail<MissingError>("the back end `{}` is not available; this build has {}", name,
                       fmt::join(available(), ", "));
  std::shared_ptr<const Backend> backend = on(gpu, find(name));
  if (const std::optional<std::string> lack = backend->lack())
    fail<MissingError>("the back end `{}` is not available: {}", name, *lack);
  return backend;
}

}  // namespace tenet
