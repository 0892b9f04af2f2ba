#pragma once

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"

namespace tenet::testing {

inline std::vector<Array> run_on(const std::string& backend, UOp sink, const Inputs& inputs,
                                 MathMode math = MathMode::Default) {
  const auto executable = compile(sink, {.backend = backend, .math = math, .check_stages = true});
  std::vector<Array> results = executable->run(inputs);
  for (Array& result : results) result = result.clone();
  return results;
}

}  // namespace tenet::testing
