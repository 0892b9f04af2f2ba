#pragma once

// LLVM's optimiser and code generator, on modules that are given as text.

#include <string>

namespace llvm {
class TargetMachine;
}

namespace tenet {

/// That of the shared library, which may be newer than its headers.
std::string llvm_version();

/// Threads must not register targets while others look them up, so this registers all that Tenet uses, once.
void register_targets();

/// An object file, or else assembly. Throws InternalError if the module is not valid.
std::string generate_for_cpu(const std::string& source, llvm::TargetMachine& machine, bool wants_object);

/// Likewise. Throws MissingError if LLVM was built without NVPTX.
std::string generate_ptx(const std::string& source, int architecture);

}  // namespace tenet
