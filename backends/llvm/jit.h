#pragma once

// The only part of Tenet that uses LLVM's headers.

#include <memory>
#include <span>
#include <string>

namespace tenet {

/// LLVM IR, compiled for this machine and linked into this process until the Jit is destroyed.
class Jit {
 public:
  /// Compiles the modules, on up to `threads` threads. Throws InternalError if one is not valid.
  Jit(std::span<const std::string> modules, int threads);
  ~Jit();

  void* function(const std::string& name) const;

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

/// The assembly that a Jit would make of this module.
std::string host_assembly(const std::string& module);

}  // namespace tenet
