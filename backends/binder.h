#pragma once

#include "ir/specialize.h"

namespace tenet {

/// Holds the inputs of each run against a Stage::Tensor program, whose Graph it may outlive.
class Binder {
 public:
  /// `params` are those of `sink`, in the order in which they are to be numbered.
  Binder(UOp sink, std::span<const UOp> params);

  /// Allocates only to throw InputError: if an input is missing or does not fit, or a size has no valid
  /// value.
  void bind(const Inputs& inputs);

  const ParamArg& param(size_t number) const { return leaves_[number].arg_as<ParamArg>(); }
  const std::vector<SizeVar>& variables() const { return sizes_.variables(); }

  /// These three tell of the last `bind`. Only a state may be given nothing.
  const Array* given(size_t number) const { return given_[number]; }
  std::span<const int64_t> values() const { return values_; }
  int64_t value_of(const Size& size) const { return sizes_.value_of(size); }

 private:
  Graph graph_;
  UOp leaves_;  ///< a Sink of the Params, and then of a Var for each size
  SizeBinder sizes_;
  std::vector<const Array*> given_;
  std::span<const int64_t> values_;
};

}  // namespace tenet
