#pragma once

#include "backends/driver/renderer.h"

namespace tenet {

/// Writes C11 with no undefined behaviour, whose entry point is a CpuKernel (backends/runtime/runtime.h). It
/// needs IEEE 754 floats and two's complement integers, and does not compile without them. The sources of
/// differently named kernels can be joined into one file.
class CRenderer : public Renderer {
 public:
  enum class Linkage : uint8_t { External, Internal };

  explicit CRenderer(Linkage linkage = Linkage::External) : linkage_(linkage) {}

  std::string_view device() const override { return "cpu"; }
  std::string render(UOp linear, std::string_view name) const override;

 private:
  Linkage linkage_;
};

}  // namespace tenet
