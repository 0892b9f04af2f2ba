#include "backends/c/backend.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include "backends/llvm/jit.h"
#include "support/float_environment.h"
#include "support/process.h"
#include "support/source.h"
#include "support/temporary_folder.h"

namespace tenet {
namespace {

constexpr size_t kLongestComplaint = 2000;

class SharedLibraries final : public Library {
 public:
  explicit SharedLibraries(std::span<const std::string> objects) {
    const TemporaryFolder folder;
    // Code that was built with -ffast-math turns on flush-to-zero as it is loaded.
    const DefaultFloatEnvironment environment;
    for (const std::string& object : objects) {
      const std::string path = folder.path() / fmt::format("{}.so", handles_.size());
      write_file(path, object);
      handles_.emplace_back(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
      if (!handles_.back()) fail<MissingError>("cannot load what the C compiler made: {}", dlerror());
    }
  }

  CpuKernel kernel(const std::string& name) const override {
    for (const auto& handle : handles_) {
      if (void* entry = dlsym(handle.get(), name.c_str())) return reinterpret_cast<CpuKernel>(entry);
    }
    fail<InternalError>("the C compiler did not make `{}`", name);
  }

 private:
  std::vector<std::unique_ptr<void, int (*)(void*)>> handles_;
};

}  // namespace

Target target_for_c(Target target) {
  // C has no half floats, so proved rules spell the conversions out.
  target.converts_f16 = target.widens_bf16 = target.prefetches = false;
  return target;
}

Target CBackend::target(int threads) const { return target_for_c(Backend::target(threads)); }

std::optional<std::string> CBackend::lack() const {
  if (find_program(compiler_.at(0))) return std::nullopt;
  return fmt::format("there is no C compiler `{}`", compiler_[0]);
}

std::string CBackend::version() const {
  // LLVM's names the CPU that `-march=native` stands for.
  return fmt::format("{}\n{}\n{}", fmt::join(compiler_, " "),
                     run_program(std::vector<std::string>{compiler_.at(0), "--version"}).output,
                     LlvmBackend().version());
}

std::string CBackend::compile(const std::string& module, const char* output_flag) const {
  const TemporaryFolder folder;
  const std::string source = folder.path() / "kernels.c";
  const std::string output = folder.path() / "kernels.out";
  write_file(source, module);
  std::vector<std::string> command{compiler_.at(0),   "-std=c11", "-O2",   "-ffp-contract=off",
                                   "-fno-math-errno", "-fPIC",    "-pipe", output_flag};
#ifdef __x86_64__
  command.emplace_back("-march=native");
#endif
  command.insert(command.end(), compiler_.begin() + 1, compiler_.end());
  command.insert(command.end(), {source, "-o", output, "-lm"});
  const Finished finished = run_program(command);
  if (finished.succeeded()) return read_file(output);

  // A compiler that fails on an empty function is itself what is wrong.
  write_file(source, "#include <stdint.h>\nvoid nothing(void) {}\n");
  const std::string complaint = fmt::format("`{}` {}:\n{}", fmt::join(compiler_, " "), finished.ending,
                                            finished.output.substr(0, kLongestComplaint));
  if (!run_program(command).succeeded()) fail<MissingError>("the C compiler does not work: {}", complaint);
  fail<InternalError>("the C compiler rejects a kernel: {}", complaint);
}

std::string CBackend::build(const std::string& module) const { return compile(module, "-shared"); }
std::string CBackend::assembly(const std::string& module) const { return compile(module, "-S"); }

std::unique_ptr<Library> CBackend::load(std::span<const std::string> objects) const {
  return std::make_unique<SharedLibraries>(objects);
}

}  // namespace tenet
