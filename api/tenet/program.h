#pragma once

// Tensor programs, models, and back ends that run them.

#include <tenet/transforms.h>

namespace tenet::api {

/// An input or an output of a Program.
struct Port {
  std::string name;
  DType dtype;
  Shape shape;
};

/// A tensor program, as a `.tenet` file holds one. It is immutable, and threads may share it.
class Program {
 public:
  static Program parse(std::string text, std::string name = "<program>");
  static Program load(const std::string& path);
  /// What `f` does to these inputs. It must give one tensor for each name.
  static Program trace(const Function& f, const std::vector<Port>& inputs,
                       const std::vector<std::string>& outputs);

  /// States are among both.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;

  /// Text that `parse` reads back.
  std::string text() const;
  /// A serialised ONNX model. Throws InputError if ONNX cannot say all of it. A run that fails one of the
  /// program's checks stops with an index out of range.
  std::string to_onnx() const;
  /// The program at a stage of its compilation, as `tenet compile --emit` prints it.
  std::string emit(const std::string& stage, const Options& options = {}) const;

  /// Compiles it and runs it once. An input that has a default may be left out, and so may a state. The value
  /// of a size is an i64 of rank 0 under its name. On tensors that `grad` or `compile` follows, whose sizes
  /// must be fixed, it becomes part of that function instead.
  NamedTensors run(const NamedTensors& inputs, const Options& options = {}) const;
  /// The same, on the reference evaluator.
  NamedTensors evaluate(const NamedTensors& inputs) const;

  /// Applies these rules, and no others, until none matches. It first proves them, unless `prove` has, and
  /// throws UnprovedError if any is worse than Bounded. Only those whose licences `math` grants fire.
  Program rewritten(const Rules& rules, Math math = Math::Default) const;
  /// With the further outputs of `tenet compile --grad`.
  Program with_gradients(const std::string& output = "", const std::vector<std::string>& inputs = {}) const;

 private:
  friend Access;
  Program() = default;
  std::shared_ptr<const void> held_;
};

/// A serialised ModelProto with no external data. The bytes are read only during the call that is given them.
struct OnnxBytes {
  std::string_view bytes;
};

/// Where a model comes from. A string is the path of a `.onnx` or `.tenet` file.
using Source = std::variant<std::string, OnnxBytes, Program>;

/// Keeps a dimension of an ONNX model symbolic, so that one compilation serves these sizes. Both are
/// included.
struct Bounds {
  int64_t least;
  int64_t greatest;
};

/// What a model's named dimensions are.
using Dims = std::map<std::string, std::variant<int64_t, Bounds>>;

struct ModelOptions {
  Dims dims = {};
  bool quantize = false;  ///< computes products with constant weights in int8, within `quantization_bound`
};

/// How far a quantised product may be from the exact one, in words.
std::string quantization_bound();

/// An ONNX model, which is compiled for the shapes of its first run, and then with symbolic sizes for the
/// axes that change; or a Program, which is compiled once and keeps its states from run to run. Threads may
/// share one, and take turns.
class Model {
 public:
  /// A file whose name ends in `.tenet` is a Program.
  static Model load(const Source& source, Options options = {}, const ModelOptions& model_options = {});
  /// As `load` of OnnxBytes.
  static Model decode(std::string_view bytes, Options options = {});

  /// Of an ONNX model, those that must be given. Of a Program, all.
  std::vector<std::string> inputs() const;
  std::vector<std::string> outputs() const;
  /// Within `grad` or `compile` it becomes part of that function, as a Compiled does.
  NamedTensors run(const NamedTensors& inputs) const;
  /// How many times it has been compiled.
  size_t compilations() const;

 private:
  friend Access;
  Model() = default;
  std::shared_ptr<void> held_;
};

/// Gives a program's outputs in order. It gets every input, state and size, and need keep nothing between
/// calls.
using Runner = std::function<Tensors(const NamedTensors& inputs)>;
/// An empty Runner, or one that gives no tensors, declines the program. To the fuzzer that is no fault.
using Backend = std::function<Runner(const Program& program)>;

/// From now on, in every thread, Options::backend may name it. Each throws InputError if the name is taken.
void register_backend(const std::string& name, Backend backend);
/// Tenet's own passes and C renderer, with this compiler and its flags.
void register_c_backend(const std::string& name, const std::vector<std::string>& command);

}  // namespace tenet::api
