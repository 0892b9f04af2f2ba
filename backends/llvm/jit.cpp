#include "backends/llvm/jit.h"

#include <llvm-c/Core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Pass.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <map>

#include "backends/cpu/chips.h"
#include "ir/error.h"

namespace tenet {
namespace {

/// Loops arrive tiled and vectorised, so little is left to do but to move variables into registers.
constexpr const char* kPasses = "function(sroa,early-cse,simplifycfg,loop-mssa(licm))";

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

/// Threads must not register targets while others look them up, so all are registered at the first use.
void register_targets() {
  [[maybe_unused]] static const bool kDone = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    return true;
  }();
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

/// Leaves out the pass that shortens AVX-512 encodings. In version 22 it also turns mask moves into older
/// instructions, which then read the wrong register or lose a mask that is still in use.
class CodeGenerator final : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    if (!pass->getPassName().starts_with("Compressing EVEX")) PassManager::add(owned.release());
  }
};

void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  llvm::ModulePassManager passes;
  check(builder.parsePassPipeline(passes, kPasses));
  passes.run(module, modules);
}

std::string generate(const std::string& source, const Chip* chip, llvm::CodeGenFileType output) {
  llvm::TargetMachine& machine = machine_of_this_thread(chip);
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  const std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(source, diagnostic, context);
  if (!module) {
    fail<InternalError>("LLVM rejects `{}`: {}", diagnostic.getLineContents().str(),
                        diagnostic.getMessage().str());
  }
  std::string complaint;
  if (llvm::raw_string_ostream stream(complaint); llvm::verifyModule(*module, &stream)) {
    fail<InternalError>("LLVM rejects a kernel: {}", complaint);
  }
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  optimize(*module, machine);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  CodeGenerator code_generator;
  if (machine.addPassesToEmitFile(code_generator, stream, nullptr, output)) {
    fail<MissingError>("this build of LLVM cannot write machine code");
  }
  code_generator.run(*module);
  return std::string(bytes);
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
  return target;
}

std::shared_ptr<const Backend> LlvmBackend::for_chip(const Chip& chip) const {
  return std::make_shared<LlvmBackend>(&chip);
}

std::string LlvmBackend::version() const {
  const MachineBuilder machine = builder_for(chip_);
  std::vector<std::string> features = machine.getFeatures().getFeatures();
  std::ranges::sort(features);
  // The shared library's version, which may be newer than its headers'.
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("LLVM {}.{}.{} {} {} {}", major, minor, patch, machine.getTargetTriple().str(),
                     machine.getCPU(), llvm::join(features, ","));
}

std::string LlvmBackend::build(const std::string& module) const {
  return generate(module, chip_, llvm::CodeGenFileType::ObjectFile);
}

std::string LlvmBackend::assembly(const std::string& module) const {
  return generate(module, chip_, llvm::CodeGenFileType::AssemblyFile);
}

std::unique_ptr<Library> LlvmBackend::load(std::span<const std::string> objects) const {
  if (chip_ != nullptr && !chip_->runs_here())
    fail<MissingError>("this machine cannot run code for `{}`", chip_->name);
  return std::make_unique<Jit>(objects);
}

}  // namespace tenet
