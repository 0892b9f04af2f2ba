#pragma once

#include "backends/driver/backend.h"
#include "backends/llvm/renderer.h"

namespace tenet {

/// Compiles in this process, and links with ORC.
class LlvmBackend : public Backend {
 public:
  /// Null stands for the host.
  explicit LlvmBackend(const Chip* chip = nullptr) : chip_(chip) {}

  const Renderer& renderer() const override { return renderer_; }
  Target target(int threads) const override;
  std::shared_ptr<const Backend> for_chip(const Chip& chip) const override;
  /// LLVM's version, and the CPU and its features.
  std::string version() const override;
  /// Setting LLVM up costs about as much as compiling a tenth of this.
  size_t module_bytes() const override { return 20'000; }
  std::string build(const std::string& module) const override;
  std::string assembly(const std::string& module) const override;
  /// Throws MissingError if the host cannot run the chip's code.
  std::unique_ptr<Library> load(std::span<const std::string> objects) const override;

 private:
  const Chip* chip_;
  LlvmRenderer renderer_;
};

}  // namespace tenet
