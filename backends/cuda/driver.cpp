#include "backends/cuda/driver.h"

#include <array>

#include "support/error.h"
#include "support/shared_object.h"

namespace tenet::cuda {
namespace {

SharedObject library_of(bool simulated) {
  if (!simulated) return {"the NVIDIA driver", std::array<std::string, 1>{"libcuda.so.1"}};
  const std::string file = "libtenet_simulator.so";
  return {"the PTX simulator", std::array{own_library(file), file}};
}

}  // namespace

const Driver& Driver::get(bool simulated) {
  if (simulated) {
    static const Driver kSimulator(true);
    return kSimulator;
  }
  static const Driver kDriver(false);
  return kDriver;
}

Driver::Driver(bool simulated) {
  const SharedObject library = library_of(simulated);
  const auto find = [&]<class Signature>(Entry<Signature>& entry, const char* symbol) {
    // The simulator exports a pointer to each function.
    entry = {this, symbol,
             simulated ? *library.function<Signature*>(fmt::format("simulated_{}", symbol).c_str())
                       : library.function<Signature>(symbol)};
  };
#define TENET_FIND(name, symbol, parameters) find(name, #symbol);
  TENET_CUDA_FUNCTIONS(TENET_FIND)
  if (simulated) {
    TENET_SIMULATOR_FUNCTIONS(TENET_FIND)
  }
#undef TENET_FIND
}

void Driver::refuse(Status status, const char* symbol, const std::string& detail) const {
  const char* name = nullptr;
  const bool is_named = error_name.attempt(status, &name) == Status::Success;
  const std::string call =
      fmt::format("{} gave {}", symbol, is_named ? name : fmt::to_string(static_cast<int>(status)));
  const char* explanation = detail.c_str();
  if (is_simulated() && explain.attempt(&explanation) != Status::Success) explanation = "";
  const std::string reason = *explanation == '\0' ? call : fmt::format("{}\n  ({})", explanation, call);

  if (status == Status::OutOfMemory) fail<MissingError>("the GPU has not enough memory: {}", reason);
  if (status == Status::UnsupportedPtxVersion || status == Status::JitCompilerNotFound)
    fail<MissingError>("the NVIDIA driver cannot assemble this PTX, so it may be too old: {}", reason);
  if (status == Status::NotInitialized)
    fail<MissingError>("a process cannot use a GPU if it was forked after the driver had started: {}",
                       reason);
  if (symbol == init.symbol || symbol == retain_context.symbol)
    fail<MissingError>("the NVIDIA driver offers no GPU: {}", reason);
  fail<InternalError>("{}: {}", is_simulated() ? "the simulator stopped" : "the GPU failed", reason);
}

}  // namespace tenet::cuda
