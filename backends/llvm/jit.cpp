#include "backends/llvm/jit.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Target/TargetMachine.h>

#include <set>

#include "backends/llvm/generator.h"
#include "backends/runtime/chips.h"
#include "support/error.h"

namespace tenet {
namespace {

void check(llvm::Error error) {
  if (error) fail<InternalError>("LLVM failed: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

using MachineBuilder = llvm::orc::JITTargetMachineBuilder;

const MachineBuilder& host_builder() {
  static const MachineBuilder kHost = checked(MachineBuilder::detectHost());
  return kHost;
}

Processor processor_of(const Chip* chip) {
  if (chip != nullptr) return {std::string(chip->triple), std::string(chip->llvm_cpu)};
  const MachineBuilder& host = host_builder();
  return {host.getTargetTriple().str(), host.getCPU(), host.getFeatures().getString()};
}

/// The JIT only links objects, but would make a TargetMachine of its own for want of this.
std::unique_ptr<llvm::orc::IRCompileLayer::IRCompiler> idle_compiler(const MachineBuilder& host) {
  return std::make_unique<llvm::orc::ConcurrentIRCompiler>(host);
}

class Jit final : public Library {
 public:
  explicit Jit(std::span<const std::string> objects)
      : jit_(checked(llvm::orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(host_builder())
                         .setDataLayout(machine_for(processor_of(nullptr)).createDataLayout())
                         .setCompileFunctionCreator(idle_compiler)
                         .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                         .create())) {
    for (const std::string& object : objects)
      check(jit_->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  }

  CpuKernel kernel(const std::string& name) const override {
    return checked(jit_->lookup(name)).toPtr<CpuKernel>();
  }

 private:
  std::unique_ptr<llvm::orc::LLJIT> jit_;
};

}  // namespace

Target LlvmBackend::target(int threads) const {
  Target target = chip_ != nullptr ? chip_->target(threads) : Backend::target(threads);
  target.prefetches = true;
  target.ops[{Op::Dot2, DType::I32}] = Support::Native;
  return target;
}

std::shared_ptr<const Backend> LlvmBackend::for_chip(const Chip& chip) const {
  return std::make_shared<LlvmBackend>(&chip);
}

std::string LlvmBackend::version() const {
  const auto [triple, cpu, features] = processor_of(chip_);
  const std::set<std::string> sorted = absl::StrSplit(features, ',');
  return fmt::format("{} {} {} {}", llvm_version(), triple, cpu, fmt::join(sorted, ","));
}

std::string LlvmBackend::build(const std::string& module) const {
  return generate_code(module, processor_of(chip_), true);
}

std::string LlvmBackend::assembly(const std::string& module) const {
  return generate_code(module, processor_of(chip_), false);
}

std::unique_ptr<Library> LlvmBackend::load(std::span<const std::string> objects) const {
  if (chip_ != nullptr && !chip_->runs_here())
    fail<MissingError>("this machine cannot run code for `{}`", chip_->name);
  return std::make_unique<Jit>(objects);
}

}  // namespace tenet
