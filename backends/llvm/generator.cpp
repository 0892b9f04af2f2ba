#include "backends/llvm/generator.h"

#include <llvm-c/Core.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Config/Targets.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <map>

#include "backends/llvm/masked_accesses.h"
#include "backends/llvm/x86_passes.h"
#include "support/error.h"

namespace tenet {
namespace {

/// Loops arrive tiled and vectorised, so little is left to do but to move variables into registers.
constexpr const char* kCpuPasses = "function(sroa,early-cse,simplifycfg,loop-mssa(licm))";
/// A GPU's thread has no vector arithmetic, and runs much of its time on addresses.
constexpr const char* kGpuPasses =
    "function(sroa,scalarizer,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

/// The passes from a module to a file's bytes. Setting them up takes as long as a small kernel does.
class CodeGenerator final : public llvm::legacy::PassManagerBase {
 public:
  CodeGenerator(llvm::TargetMachine& machine, llvm::CodeGenFileType output)
      : is_x86_(machine.getTargetTriple().isX86()),
        has_avx2_(is_x86_ && machine.getMCSubtargetInfo()->checkFeatures("+avx2")) {
    if (machine.addPassesToEmitFile(*this, stream_, nullptr, output))
      fail<MissingError>("this build of LLVM cannot write machine code");
  }

  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    if (!is_x86_ || !is_left_out_on_x86(pass->getPassName(), has_avx2_)) passes_.add(owned.release());
  }

  std::string run(llvm::Module& module) {
    bytes_.clear();
    passes_.run(module);
    return std::string(bytes_);
  }

 private:
  bool is_x86_;
  bool has_avx2_;
  llvm::SmallString<0> bytes_;
  llvm::raw_svector_ostream stream_{bytes_};
  llvm::legacy::PassManager passes_;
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
  const char* pipeline = machine.getTargetTriple().isNVPTX() ? kGpuPasses : kCpuPasses;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline))
    fail<InternalError>("LLVM failed: {}", llvm::toString(std::move(error)));
  passes.run(module, modules);
}

/// Version 22 turns `x < 0 ? x : 0` and the like into a minimum or maximum. Those of ARM and PTX order the
/// zeros, which a comparison does not. A fence round one operand hides the pattern.
void keep_selections(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::Value* left = nullptr;
    llvm::Value* right = nullptr;
    const llvm::SelectPatternFlavor flavor = llvm::matchSelectPattern(&instruction, left, right).Flavor;
    if (flavor != llvm::SPF_FMINNUM && flavor != llvm::SPF_FMAXNUM) continue;
    llvm::Value* otherwise = instruction.getOperand(2);
    instruction.setOperand(
        2, llvm::IRBuilder(&instruction).CreateArithmeticFence(otherwise, otherwise->getType()));
  }
}

/// Threads must not register targets while others look them up, so this registers all that Tenet uses, once.
void register_targets() {
  [[maybe_unused]] static const bool kDone = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
#define TENET_REGISTER(name)                                                                            \
  LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(), LLVMInitialize##name##TargetMC(), \
      LLVMInitialize##name##AsmPrinter()
#if LLVM_HAS_X86_TARGET
    TENET_REGISTER(X86);
#endif
#if LLVM_HAS_AARCH64_TARGET
    TENET_REGISTER(AArch64);
#endif
#if LLVM_HAS_NVPTX_TARGET
    TENET_REGISTER(NVPTX);
#endif
    return true;
  }();
}

}  // namespace

std::string llvm_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("LLVM {}.{}.{}", major, minor, patch);
}

// Making one takes longer than compiling a small kernel does, and threads cannot share one.
llvm::TargetMachine& machine_for(const Processor& processor) {
  thread_local std::map<Processor, std::unique_ptr<llvm::TargetMachine>> machines;
  std::unique_ptr<llvm::TargetMachine>& machine = machines[processor];
  if (machine) return *machine;
  register_targets();
  const llvm::Triple triple(processor.triple);
  std::string complaint;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, complaint);
  if (target == nullptr) fail<MissingError>("this build of LLVM cannot generate that code: {}", complaint);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  machine.reset(target->createTargetMachine(triple, processor.cpu, processor.features, options,
                                            llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                            llvm::CodeGenOptLevel::Default, /*JIT=*/true));
  return *machine;
}

std::string generate_code(const std::string& source, const Processor& processor, bool wants_object) {
  llvm::TargetMachine& machine = machine_for(processor);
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
  for (llvm::Function& function : *module) {
    if (!machine.getTargetTriple().isX86()) {
      keep_selections(function);
    } else if (!function.isDeclaration()) {
      expand_masked_accesses(function, machine.getTargetTransformInfo(function));
    }
  }

  // The writer of assembly text cannot start afresh, as that of objects does.
  if (!wants_object) return CodeGenerator(machine, llvm::CodeGenFileType::AssemblyFile).run(*module);
  thread_local std::map<Processor, CodeGenerator> generators;
  return generators.try_emplace(processor, machine, llvm::CodeGenFileType::ObjectFile)
      .first->second.run(*module);
}

}  // namespace tenet
