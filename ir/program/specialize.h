#pragma once

// From a program with symbolic sizes to the values that one run gives them.

#include <functional>

#include "ir/core/node.h"

namespace tenet {

/// Finds the values of a program's size variables. One comes from the shapes of the inputs, or from a rank-0
/// i64 entry of `Inputs` under its name; where there are several sources they must agree.
class SizeBinder {
 public:
  /// `program` is of any stage, and must outlive the binder. Scheduling can drop an input that only its shape
  /// made useful, so prefer the tensor program to its kernel graph.
  explicit SizeBinder(UOp program);

  /// Ascending.
  const std::vector<SizeVar>& variables() const { return variables_; }

  /// The value of each variable, until the next call. It allocates only to throw InputError: if a value is
  /// missing, out of bounds or contradicted, or an input with symbolic sizes is missing or does not fit.
  std::span<const int64_t> bind(const Inputs& inputs);

  /// These two use the values of the last `bind`. The first allocates nothing.
  int64_t value_of(const Size& size) const;
  SizeValues values() const;

 private:
  /// An axis of an input whose size is symbolic.
  struct Axis {
    const ParamArg* input;
    size_t number;
    const Size& size() const { return input->sizes[number]; }
    int64_t given(const Inputs& inputs) const { return inputs.find(input->name)->second.shape()[number]; }
  };

  size_t position_of(const SizeVar& variable) const;
  void take_named(const Inputs& inputs);
  bool solve(const Axis& axis, int64_t given);
  void set(size_t variable, int64_t value, const Axis* origin);
  std::string origin_of(size_t variable) const;

  std::vector<SizeVar> variables_;
  std::vector<const ParamArg*> inputs_;  ///< those with symbolic sizes
  std::vector<Axis> axes_;               ///< the simplest sizes first
  Ints values_;
  std::vector<std::optional<Axis>> origins_;  ///< none for a value that was given by name
};

/// What SizeBinder finds, for one use.
SizeValues bind_sizes(UOp program, const Inputs& inputs);

/// The entry of `Inputs` that gives a variable this value.
Array size_entry(int64_t value);

/// The size's value, where `inputs` has such an entry for each of its variables.
int64_t named_value_of(const Size& size, const Inputs& inputs);

Shape shape_at(std::span<const Size> sizes, const SizeValues& values);

/// A tensor-stage node, rebuilt in `graph` with these values for its variables. One that has no value stays
/// symbolic. Throws InputError for a value outside its bounds.
UOp specialize(Graph& graph, UOp program, const SizeValues& values);

/// Gives the size that takes a variable's place, or nothing to keep the variable. A computed size may become
/// only a number, and then loses its definition, or another variable.
using SizeReplacer = std::function<std::optional<Size>(const SizeVar&)>;
UOp replace_sizes(Graph& graph, UOp program, const SizeReplacer& replace);

}  // namespace tenet
