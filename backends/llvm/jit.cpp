#include "backends/llvm/jit.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <map>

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

MachineBuilder configured(MachineBuilder builder) {
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return builder;
}

MachineBuilder builder_for(const Chip* chip) {
  register_targets();
  static const MachineBuilder kHost = configured(checked(MachineBuilder::detectHost()));
  if (chip == nullptr) return kHost;
  return configured(
      MachineBuilder(llvm::Triple(llvm::StringRef(chip->triple))).setCPU(std::string(chip->llvm_cpu)));
}

/// Making one takes longer than compiling a small kernel does, and threads cannot share one.
llvm::TargetMachine& machine_of_this_thread(const Chip* chip) {
  thread_local std::map<const Chip*, std::unique_ptr<llvm::TargetMachine>> machines;
  std::unique_ptr<llvm::TargetMachine>& machine = machines[chip];
  if (machine) return *machine;
  auto made = builder_for(chip).createTargetMachine();
  if (!made)
    fail<MissingError>("this build of LLVM cannot generate that code: {}", llvm::toString(made.takeError()));
  machine = std::move(*made);
  return *machine;
}

/// The JIT only links objects, but would make a TargetMachine of its own for want of this.
std::unique_ptr<llvm::orc::IRCompileLayer::IRCompiler> idle_compiler(const MachineBuilder& host) {
  return std::make_unique<llvm::orc::ConcurrentIRCompiler>(host);
}

class Jit final : public Library {
 public:
  explicit Jit(std::span<const std::string> objects)
      : jit_(checked(llvm::orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(builder_for(nullptr))
                         .setDataLayout(machine_of_this_thread(nullptr).createDataLayout())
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
  const MachineBuilder machine = builder_for(chip_);
  std::vector<std::string> features = machine.getFeatures().getFeatures();
  std::ranges::sort(features);
  return fmt::format("{} {} {} {}", llvm_version(), machine.getTargetTriple().str(), machine.getCPU(),
                     llvm::join(features, ","));
}

std::string LlvmBackend::build(const std::string& module) const {
  return generate_for_cpu(module, machine_of_this_thread(chip_), true);
}

std::string LlvmBackend::assembly(const std::string& module) const {
  return generate_for_cpu(module, machine_of_this_thread(chip_), false);
}

std::unique_ptr<Library> LlvmBackend::load(std::span<const std::string> objects) const {
  if (chip_ != nullptr && !chip_->runs_here())
    fail<MissingError>("this machine cannot run code for `{}`", chip_->name);
  return std::make_unique<Jit>(objects);
}

}  // namespace tenet
