#pragma once

// A function as a program, with the States that it uses.

#include "api/library/tensors/lazy.h"

namespace tenet::api {

/// What the copies of a State share.
struct StateCell {
  TensorType type;
  /// Its value, unless `live` holds it.
  std::optional<Tensor> value;
  /// A result of `writer`, which its next run may overwrite.
  Array live;
  std::weak_ptr<void> writer;
};

struct Trace {
  struct Use {
    std::shared_ptr<StateCell> cell;
    std::string name;
    std::optional<size_t> result;  ///< where its next value is, if it is set
    bool is_read = false;          ///< whether its first value is an input
  };

  UOp sink;  ///< the function's results, and then those of the states
  size_t results = 0;
  std::vector<Use> states;
  std::vector<DataCheck> checks;
  Math math = Math::Fast;  ///< the loosest that the functions and models within it allow
};

/// For results that the caller knows by position alone.
Names numbered_results(size_t count);

/// Calls `f` on stand-ins for these Params. `names_for` names its results.
Trace trace(Graph& graph, const Function& f, std::span<const UOp> params,
            const std::function<Names(size_t count)>& names_for);

/// Whether this thread is in a call of `trace`.
bool is_tracing();
/// Whether it is in a function that is being differentiated.
bool is_differentiating();

}  // namespace tenet::api
