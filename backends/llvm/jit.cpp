#include "backends/llvm/jit.h"

#include <llvm-c/Core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <exception>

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

llvm::orc::JITTargetMachineBuilder host_machine() {
  static const bool unsupported = llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
  if (unsupported) fail<MissingError>("this build of LLVM cannot generate code for this machine");
  llvm::orc::JITTargetMachineBuilder builder = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return builder;
}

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

std::string generate(const std::string& source, llvm::CodeGenFileType output) {
  const std::unique_ptr<llvm::TargetMachine> machine = checked(host_machine().createTargetMachine());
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
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  optimize(*module, *machine);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager code_generator;
  if (machine->addPassesToEmitFile(code_generator, stream, nullptr, output)) {
    fail<MissingError>("this build of LLVM cannot write machine code");
  }
  code_generator.run(*module);
  return std::string(bytes);
}

}  // namespace

struct Jit::Session {
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

std::vector<std::string> compile_modules(std::span<const std::string> modules, int threads) {
  std::vector<std::string> objects(modules.size());
  std::vector<std::exception_ptr> errors(modules.size());
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (modules.size() > 1)
  for (size_t i = 0; i < modules.size(); ++i) {
    try {
      objects[i] = generate(modules[i], llvm::CodeGenFileType::ObjectFile);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return objects;
}

std::string code_generator_version() {
  const llvm::orc::JITTargetMachineBuilder machine = host_machine();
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

Jit::Jit(std::span<const std::string> objects) : session_(std::make_unique<Session>()) {
  session_->jit = checked(llvm::orc::LLJITBuilder()
                              .setJITTargetMachineBuilder(host_machine())
                              .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                              .create());
  for (const std::string& object : objects)
    check(session_->jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
}

Jit::~Jit() = default;

void* Jit::function(const std::string& name) const {
  return checked(session_->jit->lookup(name)).toPtr<void*>();
}

std::string host_assembly(const std::string& module) {
  return generate(module, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace tenet
