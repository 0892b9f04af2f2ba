#pragma once

#include "backends/engine.h"

namespace tenet {

struct CFiles {
  std::string header;
  std::string source;  ///< it includes the header as "NAME.h"
};

/// A whole Stage::Tensor program as C11 that needs only the C library. It runs on the calling thread.
/// `name` starts each public identifier. Throws InputError unless it is an identifier itself.
CFiles standalone_c(UOp sink, const std::string& name, CompileOptions options = {});

}  // namespace tenet
