#pragma once

// LLVM's optimiser and code generator, on modules that are given as text.

#include <string>

namespace llvm {
class TargetMachine;
}

namespace tenet {

/// That of the shared library, which may be newer than its headers.
std::string llvm_version();

/// A processor to generate code for, as LLVM names it.
struct Processor {
  std::string triple;
  std::string cpu;
  std::string features;
  auto operator<=>(const Processor&) const = default;
};

/// This thread's own. Throws MissingError if LLVM was built without the target.
llvm::TargetMachine& machine_for(const Processor& processor);

/// An object file, or else assembly. Throws InternalError if the module is not valid.
std::string generate_code(const std::string& source, const Processor& processor, bool wants_object);

inline std::string generate_ptx(const std::string& source, int architecture) {
  return generate_code(source, {"nvptx64-nvidia-cuda", "sm_" + std::to_string(architecture), "+ptx87"},
                       false);
}

}  // namespace tenet
