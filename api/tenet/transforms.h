#pragma once

// Functions of functions. They call theirs on stand-ins for the arguments, and they nest in any order.

#include <functional>
#include <optional>

#include <tenet/tensor.h>

namespace tenet::api {

using Function = std::function<Tensors(const Tensors&)>;
/// It gives one float, of rank 0.
using Loss = std::function<Tensor(const Tensors&)>;

struct Vjp {
  Tensors outputs;
  Tensors gradients;  ///< one for each input
};

/// Calls `f`, and takes a cotangent for each output back to the inputs. All are floats. Throws InputError,
/// naming the op, if one has no derivative.
Vjp vjp(const Function& f, const Tensors& inputs, const Tensors& cotangents);

/// A function that gives the gradient for each of these arguments, or by default for all.
Function grad(Loss f, std::vector<size_t> arguments = {});
/// The same, with the loss before the gradients.
Function value_and_grad(Loss f, std::vector<size_t> arguments = {});

// Loops and branches. Each calls its functions once, and is compiled once however many steps it takes. The
// functions may use other tensors, and gradients reach those too. They may not set a State.

/// From the carried tensors and a row of each sequence, the next carried tensors and then any rows to
/// collect.
using Step = std::function<Tensors(const Tensors& carried, const Tensors& rows)>;
/// It gives one bool, of rank 0.
using Condition = std::function<Tensor(const Tensors&)>;

/// Takes a step for each position on the first axis of the sequences, whose length may be symbolic. Gives the
/// last carried tensors, and then the collected rows, stacked.
Tensors scan(const Step& step, const Tensors& initial, const Tensors& sequences);

/// Replaces the tensors by what `step` makes of them, while `goes_on` holds and for at most `most_steps`. It
/// has a gradient only with that limit.
Tensors while_loop(const Condition& goes_on, const Function& step, const Tensors& initial,
                   std::optional<int64_t> most_steps = std::nullopt);

/// What one of the functions makes of the operands. Their results must have the same types and shapes. What
/// the other makes is not computed.
Tensors cond(const Tensor& condition, const Function& if_true, const Function& if_false,
             const Tensors& operands);

/// A tensor that a compiled function may replace, such as a KV cache. Between calls it stays in that
/// function's memory, and is updated in place where it can be. Copies are one state, for one thread at a
/// time.
class State {
 public:
  /// Its sizes must be fixed.
  explicit State(const Tensor& initial);

  Tensor get() const;
  /// The type and the shape cannot change.
  void set(const Tensor& value) const;

 private:
  friend Access;
  std::shared_ptr<void> cell_;
};

/// A function that is traced and compiled once for each list of argument types and shapes, and then replayed.
/// Other tensors that it uses become constants. Threads may share one, and take turns to run each
/// compilation. Within another transform it becomes part of that one's program, which is then computed in the
/// stricter of their two math modes.
class Compiled {
 public:
  /// `sizes` has the variables that no argument's shape gives.
  Tensors operator()(const Tensors& arguments, const SizeValues& sizes = {}) const;

  /// How many there have been.
  size_t compilations() const;

 private:
  friend Access;
  Compiled() = default;
  std::shared_ptr<void> held_;
};

/// `f` cannot read the elements of what depends on its arguments or on a State. `shapes` are those of its
/// first arguments, and may be symbolic: one compilation then serves every size within the bounds.
Compiled compile(Function f, Options options = {}, std::vector<Shape> shapes = {});

}  // namespace tenet::api
