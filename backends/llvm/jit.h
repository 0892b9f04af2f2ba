#pragma once

// The only part of Tenet that uses LLVM's code generator.

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tenet {

/// An object file for this machine from each module of LLVM IR, made on up to `threads` threads. Throws
/// InternalError if one is not valid.
std::vector<std::string> compile_modules(std::span<const std::string> modules, int threads);

/// What the objects depend on besides Tenet and the modules: LLVM's version, and this CPU and its features.
std::string code_generator_version();

/// Object files, linked into this process until the Jit is destroyed.
class Jit {
 public:
  explicit Jit(std::span<const std::string> objects);
  ~Jit();

  void* function(const std::string& name) const;

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

/// The assembly that `compile_modules` would make of this module.
std::string host_assembly(const std::string& module);

}  // namespace tenet
