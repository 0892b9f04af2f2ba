#pragma once

#include "backends/c/renderer.h"
#include "backends/driver/backend.h"

namespace tenet {

/// What is left of a target when its code is written in C.
Target target_for_c(Target target);

/// Has a C compiler with GCC's flags make shared libraries, and loads them.
class CBackend : public Backend {
 public:
  /// A program, and any flags of its own. They come after Tenet's, and so override them.
  explicit CBackend(std::vector<std::string> compiler) : compiler_(std::move(compiler)) {}

  const Renderer& renderer() const override { return renderer_; }
  Target target(int threads) const override;
  std::optional<std::string> lack() const override;
  std::string version() const override;
  size_t module_bytes() const override { return 60'000; }
  std::string build(const std::string& module) const override;
  std::string assembly(const std::string& module) const override;
  std::unique_ptr<Library> load(std::span<const std::string> objects) const override;

 private:
  std::string compile(const std::string& module, const char* output_flag) const;

  std::vector<std::string> compiler_;
  CRenderer renderer_;
};

}  // namespace tenet
