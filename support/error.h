#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace tenet {

/// The input is at fault. The message says what is wrong and, where it is known, where.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine lacks something that the request needs.
class MissingError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Tenet is at fault: one of its own contracts was broken.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// Throws `Error` with a formatted message.
template <class Error = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tenet
