#pragma once

// What a model asks of its inputs, and how what the user gives is held against that.

#include <map>
#include <variant>

#include "ir/core/typing.h"

namespace tenet {

struct CompileOptions;

/// A fixed size, or the name of an open one. The empty name is any size.
using Dimension = std::variant<int64_t, std::string>;

struct InputSpec {
  std::string name;
  DType dtype = DType::Void;
  std::optional<std::vector<Dimension>> shape;  ///< nothing if even the rank is open
  bool optional = false;
  /// Whether axes that share a name must have one length. ONNX exporters give one name to unrelated axes, so
  /// there a name binds only once the user has given its size or its bounds.
  bool names_bind = false;
};

/// As in "x: f32[batch, 3, ?]".
std::string format_as(const InputSpec& spec);

using InputTypes = std::map<std::string, TensorType, std::less<>>;

/// How an import may restrict the symbolic sizes, if the model cannot be built for all their values.
enum class Narrowing : uint8_t {
  None,
  Needed,  ///< to where two sizes are equal or in order, as a node needs. None becomes fixed.
  Any,     ///< in any way that keeps the shapes of the given inputs, down to those alone
};

/// How much an import leaves for the program to decide as it runs. The rest is worked out from the given
/// inputs, and the program then holds only where those come out the same.
enum class ControlFlow : uint8_t {
  Unrolled,  ///< nothing
  Scans,     ///< a long loop, or one of a symbolic length, is an Op::Scan
  Needed,    ///< also loops that data ends, counts of elements, and what the given inputs do not settle
  Always,    ///< every branch and size that an input decides, as far as the model allows
};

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
  /// Inputs of which only the type is known, and given ones that have more symbolic sizes than `ranges`
  /// makes.
  InputTypes types;
  /// A tensor that was given with no name. `name_unnamed_input` finds the input that it is for.
  std::optional<Array> unnamed;
  /// For a program that is to be written out or compared, so that it holds for as many inputs as it can. An
  /// ONNX input that has a default then stays an input, where it would otherwise become a constant, and with
  /// `shapes_suffice` the values of the inputs are used only if the model cannot be built without them.
  bool keeps_defaults = false;
  Narrowing narrowing = Narrowing::None;
  ControlFlow control = ControlFlow::Unrolled;
  /// A length that data decides gets a bound even if nothing limits it and no input shows its size.
  bool guesses_bounds = false;
};

/// Moves `bindings.unnamed`, if there is one, to the only one of `candidates` that has not been given. Throws
/// InputError, showing what the model expects, unless there is exactly one.
void name_unnamed_input(std::span<const std::string> candidates, std::span<const InputSpec> specs,
                        Bindings& bindings);

/// The type of each input, apart from optional ones that are left out. Throws InputError, showing
/// what the model expects, if an input or dimension is missing, is unknown or does not agree.
InputTypes bind_inputs(std::span<const InputSpec> specs, const Bindings& bindings);

}  // namespace tenet
