#pragma once

// Between the installed types and the compiler's own. Within tenet::api, a name that both have is the
// former's.

#include <tenet/toolkit.h>

#include "api/library/host.h"
#include "ir/core/licence.h"
#include "ir/core/typing.h"

namespace tenet::api {

class LazyNode;

struct Access {
  static tenet::Size size(const Size& size);
  static Size size(const tenet::Size& size);

  /// One that has been moved from is empty.
  static std::shared_ptr<LazyNode> node(const Tensor& x) {
    return std::static_pointer_cast<LazyNode>(x.node_ ? x.node_ : Tensor().node_);
  }
  static Tensor tensor(std::shared_ptr<LazyNode> node);

  /// What each of the other classes holds.
  static auto& held(auto& handle) { return handle.held_; }

  template <class Handle>
  static Handle holding(auto pointer) {
    Handle handle;
    held(handle) = std::move(pointer);
    return handle;
  }
};

inline tenet::DType inner(DType type) { return static_cast<tenet::DType>(type); }
inline DType outer(tenet::DType type) { return static_cast<DType>(type); }
inline MathMode inner(Math math) { return static_cast<MathMode>(math); }
Sizes inner(const Shape& shape);
Shape outer(const Sizes& sizes);
/// Throws unless every size is fixed.
tenet::Shape fixed(const Shape& shape);

/// Throws the exception that is being handled, as an Error if it is one of the compiler's.
[[noreturn]] void rethrow_for_caller();

/// Every entry to the library goes through this.
auto for_caller(const auto& work) {
  const LibraryCall call;
  try {
    return work();
  } catch (...) {
    rethrow_for_caller();
  }
}

/// The same for work that uses the solver.
auto with_solver(const auto& work) {
  return for_caller([&] {
    const SolverInUse in_use;
    return work();
  });
}

/// Calls a callback of the caller's, if there is one.
void tell(const auto& callback, const auto&... arguments) {
  if (callback) in_host([&] { callback(arguments...); });
}

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Interrupted("it was asked to stop");
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail<InputError>(format, std::forward<Args>(args)...);
}

inline void check_shard(Shard shard) {
  if (shard.index < 0 || shard.index >= shard.count)
    refuse("there is no shard {} of {}", shard.index, shard.count);
}

}  // namespace tenet::api
