#include "backends/backend.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <exception>

#include "backends/c/backend.h"
#include "backends/cpu/chips.h"
#include "backends/cpu/host.h"
#include "backends/llvm/jit.h"

namespace tenet {

Target Backend::target(int threads) const { return host_target(threads); }

std::shared_ptr<const Backend> Backend::for_chip(const Chip& chip) const {
  fail("this back end compiles only for the host, and not for `{}`", chip.name);
}

std::vector<std::string> build_modules(const Backend& backend, std::span<const std::string> modules,
                                       int threads) {
  std::vector<std::string> objects(modules.size());
  std::vector<std::exception_ptr> errors(modules.size());
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (modules.size() > 1)
  for (size_t i = 0; i < modules.size(); ++i) {
    try {
      objects[i] = backend.build(modules[i]);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return objects;
}

Registry::Registry(std::vector<std::string> c_compiler) {
  add("llvm", std::make_shared<LlvmBackend>());
  add("c", std::make_shared<CBackend>(std::move(c_compiler)));
}

void Registry::add(std::string name, std::shared_ptr<const Backend> backend) {
  if (name == kEvaluator ||
      std::ranges::any_of(backends_, [&](const auto& entry) { return entry.first == name; }))
    fail("there is already a back end `{}`", name);
  backends_.emplace_back(std::move(name), std::move(backend));
}

std::vector<std::string> Registry::available() const {
  std::vector<std::string> names{std::string(kEvaluator)};
  for (const auto& [name, backend] : backends_) {
    if (!backend->lack()) names.push_back(name);
  }
  return names;
}

const Backend& Registry::at(std::string_view name) const {
  for (const auto& [known, backend] : backends_) {
    if (known != name) continue;
    if (const std::optional<std::string> lack = backend->lack())
      fail<MissingError>("the back end `{}` is not available: {}", name, *lack);
    return *backend;
  }
  fail<MissingError>("the back end `{}` is not available; this build has {}", name,
                     fmt::join(available(), ", "));
}

}  // namespace tenet
