#pragma once

// Rules, programs and back ends.

#include <tenet/transforms.h>

#include <stop_token>

namespace tenet::api {

/// From best to worst. docs/proving.md says what each claims.
enum class Verdict : uint8_t { Proved, Bounded, Unknown, Vacuous, Refuted };

struct Proof {
  std::string rule;  ///< as in "divmod.nested"
  Verdict verdict;
  /// Of a refuted rule: the value of each variable, in the rule language.
  std::map<std::string, std::string> counterexample;
  std::string text;  ///< what `tenet prove` prints
};

struct Inference {
  Proof proof;  ///< of the rule as it stands, with the text of `tenet infer`
  /// Of a refuted rule: clauses under which it is proved, and licences that would do in their place.
  std::vector<std::string> guard;
  std::vector<std::string> licences;
};

struct ProverOptions {
  double timeout = 60;  ///< seconds, for one rule at one type
  /// Where proofs are kept between processes. If it is empty, none are.
  std::string cache_directory = {};
  std::stop_token stop = {};
};

/// The tables of a `.rules` file. Threads may share one.
class Rules {
 public:
  /// Errors give their places under this name.
  static Rules parse(std::string text, std::string name = "<rules>");
  static Rules load(const std::string& path);
  static Rules shipped();

  /// One for each rule, in order.
  std::vector<Proof> prove(const ProverOptions& options = {}) const;
  std::vector<Inference> infer(const ProverOptions& options = {}) const;

 private:
  friend Access;
  Rules() = default;
  std::shared_ptr<void> rules_;
};

struct SimplifyOptions {
  std::vector<std::string> variables = {};  ///< each NAME[:TYPE][=MIN..MAX]
  std::optional<Rules> rules = {};          ///< proved, and then tried before the shipped ones
  Math math = Math::Default;
  bool lower = false;  ///< goes on to the ops that a machine has
};

struct Rewrite {
  std::string rule;
  std::string before;
  std::string after;
};

struct Simplified {
  std::string result;
  std::vector<Rewrite> steps;
};

/// Rewrites one scalar expression, as `tenet simplify` does.
Simplified simplify(const std::string& expression, const SimplifyOptions& options = {});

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
  /// throws InputError with the verdicts if any is worse than Bounded. Only those whose licences `math`
  /// grants fire.
  Program rewritten(const Rules& rules, Math math = Math::Default) const;
  /// With the further outputs of `tenet compile --grad`.
  Program with_gradients(const std::string& output = "", const std::vector<std::string>& inputs = {}) const;

 private:
  friend Access;
  Program() = default;
  std::shared_ptr<const void> program_;
};

/// An ONNX model, which is compiled for the shapes of each run's inputs and keeps its last few compilations;
/// or a Program, which is compiled once and keeps its states from run to run. Threads may share one, and take
/// turns.
class Model {
 public:
  /// A file whose name ends in `.tenet` is a Program.
  static Model load(const std::string& path, Options options = {});
  /// A serialised ModelProto with no external data.
  static Model decode(std::string_view bytes, Options options = {});

  /// Of an ONNX model, those that must be given. Of a Program, all.
  std::vector<std::string> inputs() const;
  std::vector<std::string> outputs() const;
  /// Within `grad` or `compile` it becomes part of that function, as a Compiled does.
  NamedTensors run(const NamedTensors& inputs) const;

 private:
  friend Access;
  Model() = default;
  std::shared_ptr<void> model_;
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

struct FuzzOptions {
  Options subject = {.math = Math::Exact};
  uint64_t seed = 0;
  int64_t cases = 1000;
  std::optional<double> seconds = {};  ///< no case is started after this long
  size_t most_failures = 10;           ///< nor once this many have failed
  int devices = 1;                     ///< above 1, programs are sharded over up to this many
  bool gradients = false;              ///< holds their derivatives against finite differences
  std::stop_token stop = {};
};

struct Failure {
  int64_t number;  ///< of its case
  std::string message;
  std::string reproducer;  ///< shrunk, as a `.tenet` file
};

struct FuzzReport {
  int64_t cases;
  int64_t declined;
  double seconds;
  std::vector<Failure> failures;
  /// Cases that had a result of which no element could be judged. They have neither failed nor passed.
  int64_t unjudged = 0;
  int64_t unjudged_elements = 0;  ///< in all the cases that did not fail
};

/// Holds a back end against the evaluator on random programs. Cases run in other processes, so a crash or a
/// hang is a Failure too. They are forks of this one, or for "cuda" and "ptx" runs of the `tenet` command
/// that was installed with the library.
FuzzReport fuzz(const FuzzOptions& options = {});

/// The same for another compiler, as `tenet fuzz --exec` judges one: on programs that `to_onnx` takes, and
/// with ONNX's tolerances. It runs on this thread, so a crash is the caller's. `subject`, `devices` and
/// `gradients` do not apply.
FuzzReport fuzz_onnx(const Backend& backend, const FuzzOptions& options = {});

}  // namespace tenet::api
