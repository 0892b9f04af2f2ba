#pragma once

#include <fmt/format.h>

#include <stdexcept>

#include "backends/cuda/api.h"

namespace tenet::simulator {

using cuda::Status;

/// Something that a driver or a GPU would refuse, or would get wrong without saying so.
class Fault : public std::runtime_error {
 public:
  Fault(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

template <class... Args>
[[noreturn]] void fault(Status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(status, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tenet::simulator
