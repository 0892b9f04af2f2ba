#include "api/cli/backends.h"

#include <cstdlib>
#include <sstream>

#include "backends/backend.h"
#include "backends/engine.h"

namespace tenet::cli {

std::shared_ptr<const Registry> registry_from_environment() {
  const char* named = std::getenv("CC");
  std::istringstream text(named != nullptr ? named : "");
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  return words.empty() ? std::make_shared<Registry>() : std::make_shared<Registry>(std::move(words));
}

void check_gpu_flags(const CompileOptions& options) {
  const GpuChoice& gpu = options.gpu;
  const char* flag = gpu.simulate        ? "--simulate"
                     : !gpu.arch.empty() ? "--arch"
                     : gpu.device != 0   ? "--device"
                                         : nullptr;
  if (flag != nullptr && !uses_gpu(options)) fail("{} needs --backend cuda or ptx", flag);
}

void report_simulation(const CompileOptions& options, Json::Object& report) {
  if (!uses_gpu(options)) return;
  report.emplace_back("simulated", options.gpu.simulate);
  if (options.gpu.simulate) fmt::print(stderr, "note: this is the PTX simulator, and not a GPU\n");
}

}  // namespace tenet::cli
