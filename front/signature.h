#pragma once

// What a model asks of its inputs, and how what the user gives is held against that.

#include <map>
#include <variant>

#include "ir/typing.h"

namespace tenet {

struct CompileOptions;

/// A fixed size, or a name that stands for one size throughout a model. The empty name is any size.
using Dimension = std::variant<int64_t, std::string>;

struct InputSpec {
  std::string name;
  DType dtype = DType::Void;
  std::optional<std::vector<Dimension>> shape;  ///< nothing if even the rank is open
  bool optional = false;
};

/// As in "x: f32[batch, 3, ?]".
std::string format_as(const InputSpec& spec);

/// What the user gives.
struct Bindings {
  Inputs inputs;
  std::map<std::string, int64_t, std::less<>> dimensions;
  /// The program will not be run, so an input whose shape is known may be left out.
  bool shapes_suffice = false;
  /// The dimensions that stay symbolic, with their bounds.
  std::vector<SizeVar> ranges;
  /// How to compute a costly value that decides a shape. Null stands for the evaluator.
  const CompileOptions* compiler = nullptr;
  /// Inputs of which only the type is known. Its sizes may be symbolic.
  std::map<std::string, TensorType, std::less<>> types;
};

/// The type of each input, apart from optional ones that are left out. Throws InputError, showing
/// what the model expects, if an input or dimension is missing, is unknown or does not agree.
std::map<std::string, TensorType> bind_inputs(std::span<const InputSpec> specs, const Bindings& bindings);

}  // namespace tenet
