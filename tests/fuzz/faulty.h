#pragma once

#include "backends/llvm/jit.h"
#include "fuzz/campaign/subject.h"

namespace tenet::testing {

/// The LLVM back end, with one piece of text in place of another in all that it builds.
class FaultyBackend final : public Backend {
 public:
  FaultyBackend(std::string right, std::string wrong) : right_(std::move(right)), wrong_(std::move(wrong)) {}

  const Renderer& renderer() const override { return llvm_.renderer(); }
  std::string version() const override { return wrong_; }
  size_t module_bytes() const override { return llvm_.module_bytes(); }
  std::string assembly(const std::string& module) const override { return llvm_.assembly(module); }
  std::unique_ptr<Library> load(std::span<const std::string> objects) const override {
    return llvm_.load(objects);
  }

  std::string build(const std::string& module) const override {
    std::string changed = module;
    for (size_t at = 0; (at = changed.find(right_, at)) != std::string::npos; at += wrong_.size())
      changed.replace(at, right_.size(), wrong_);
    return llvm_.build(changed);
  }

 private:
  LlvmBackend llvm_;
  std::string right_;
  std::string wrong_;
};

inline fuzz::Subject llvm_with(const std::string& right, const std::string& wrong) {
  const auto registry = std::make_shared<Registry>();
  registry->add("faulty", std::make_shared<FaultyBackend>(right, wrong));
  return {{.backend = "faulty", .math = MathMode::Exact, .registry = registry}};
}

}  // namespace tenet::testing
