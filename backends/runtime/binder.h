#pragma once

#include "backends/runtime/launch.h"
#include "ir/program/specialize.h"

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
  /// The number of the state that has this name, if one does.
  std::optional<size_t> state_named(std::string_view name) const;
  const std::vector<SizeVar>& variables() const { return sizes_.variables(); }

  /// These tell of the last `bind`. Only a state may be given nothing.
  const Array* given(size_t number) const { return given_[number]; }
  std::span<const int64_t> values() const { return values_; }
  /// Adds an entry for each size, under its name.
  void add_sizes_to(Inputs& inputs) const;
  int64_t value_of(const Size& size) const { return sizes_.value_of(size); }

 private:
  Graph graph_;
  UOp leaves_;  ///< a Sink of the Params, and then of a Var for each size
  SizeBinder sizes_;
  std::vector<const Array*> given_;
  std::span<const int64_t> values_;
};

/// A kernel's launch, at the sizes of one run.
class SizedLaunch {
 public:
  /// `known` holds each of the spec's variables.
  SizedLaunch(LaunchSpec spec, std::span<const SizeVar> known);

  /// To these values of the known variables. Allocates nothing. A kernel without variables does not need it.
  void update(std::span<const int64_t> values);

  const LaunchSpec& spec() const { return spec_; }
  const Ints& values() const { return values_; }
  const LaunchDims& dims() const { return dims_; }

 private:
  LaunchSpec spec_;
  std::vector<size_t> positions_;  ///< of the spec's variables among the known ones
  Ints values_;
  LaunchDims dims_{};
};

}  // namespace tenet
